"""What joins several methods: comparing them, applying saved files, and the demo."""

from fairwright.workflows.apply import apply_file, load
from fairwright.workflows.compare_table import compare_table
from fairwright.workflows.comparison import ComparisonResult
from fairwright.workflows.demo import DemoResult, run_demo

__all__ = ["ComparisonResult", "DemoResult", "apply_file", "compare_table", "load", "run_demo"]
