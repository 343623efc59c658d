"""The command line. Commands parse, call the public Python functions, and render.

Everything heavy is imported inside a command, so that `--help` is instant.
"""

import os
import signal
import sys
from typing import Annotated, Any

import typer

from fairwright import __version__
from fairwright.cli import (
    apply,
    audit,
    audit_kinds,
    data,
    decisions,
    demo,
    graph,
    links,
    monitor,
    table,
    text,
)
from fairwright.cli.options import new_app
from fairwright.errors import FairwrightError

app = new_app("Audit, repair and certify the fairness of decisions. Try `fairwright demo` first.")
app.command()(demo.demo)
app.command()(audit.audit)
app.command()(apply.apply)
app.command()(monitor.monitor)
for _kind in ("proxies", "membership", "ll144", "classes", "regression"):
    app.command(f"audit-{_kind}", rich_help_panel="Other audits")(getattr(audit_kinds, _kind))
app.add_typer(table.app, name="table")
app.add_typer(decisions.app, name="decisions")
app.add_typer(text.app, name="text")
app.add_typer(graph.app, name="graph")
app.add_typer(links.app, name="links")
app.add_typer(data.app, name="data")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"fairwright {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def run(arguments: list[str] | None = None) -> None:
    """Run one command, and exit with 2 and a message if its input is bad."""
    try:
        app(arguments, prog_name="fairwright")
    except (FairwrightError, OSError, MemoryError) as error:
        from fairwright.report.cells import printable

        memory = "Out of memory. Use fewer rows, columns or cells."
        print(f"Error: {printable(str(error)) or memory}", file=sys.stderr)
        sys.exit(2)


def main() -> None:
    def stop(number: int, _: Any) -> None:
        sys.exit(128 + number)  # unwinding removes the drafts of any outputs

    signal.signal(signal.SIGTERM, stop)
    hangup = getattr(signal, "SIGHUP", None)  # a closed terminal, unless under nohup
    if hangup and signal.getsignal(hangup) is not signal.SIG_IGN:
        signal.signal(hangup, stop)
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace")
    try:
        run()
    except Exception:  # our own fault. Python would exit with 1, which --check uses for a verdict
        sys.excepthook(*sys.exc_info())
        sys.exit(getattr(os, "EX_SOFTWARE", 70))
