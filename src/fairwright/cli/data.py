"""`fairwright data`."""

from pathlib import Path
from typing import Annotated

import typer

from fairwright.cli import options as o

app = o.new_app("List and download public data sets.")


@app.command("list")
def list_(as_json: o.Json = False, report: o.Report = None) -> None:
    """Show the data sets, with their credits and licences."""
    from fairwright.datasets import catalog

    o.finish(catalog, as_json=as_json, report=report)


@app.command()
def fetch(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A name from `data list`.")],
    output: Annotated[Path, o.option("The folder to write to.", "DIR", "-o", "--output")] = Path(),
    as_json: o.Json = False,
    report: o.Report = None,
) -> None:
    """Download a data set, check it and tidy it. FAIRWRIGHT_DATA names a local copy."""
    from fairwright import datasets

    o.finish(lambda: datasets.fetch(name, output).summary(), as_json=as_json, report=report)
