"""A Summary in the terminal, as JSON or as one HTML file. Nothing here knows a method."""

from fairwright.report.page import to_html, write_html
from fairwright.report.terminal import print_summary, to_json, to_text

__all__ = ["print_summary", "to_html", "to_json", "to_text", "write_html"]
