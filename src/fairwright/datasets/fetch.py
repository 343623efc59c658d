"""Getting a public data set as a dataframe or as a file."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from fairwright.datasets.catalog import DATASETS, Dataset
from fairwright.datasets.download import download, local_copy, read_checked
from fairwright.errors import InputError, listing, quote, suggestion
from fairwright.io import write_table
from fairwright.io.atomic import FilePath, make_folder
from fairwright.summary import Reportable, Summary


@dataclass(frozen=True)
class FetchResult(Reportable):
    dataset: Dataset
    files: tuple[Path, ...]

    def summary(self) -> Summary:
        dataset, files = self.dataset, [str(path) for path in self.files]
        return Summary(
            title=f"Data set {dataset.name}",
            finding=[
                f"{dataset.rows:,} rows, checked and tidied.",
                dataset.about,
                f"Credit: {dataset.credit}.",
            ],
            data={**dataset.to_dict(), "files": files},
        )


def _find(name: str) -> tuple[Dataset, Path | None]:
    """The set, and its tidy file in the local copy if that has one."""
    if name not in DATASETS:
        raise InputError(
            f"There is no data set {quote(name)}.{suggestion(name, DATASETS)} "
            f"The sets are {listing(DATASETS)}."
        )
    dataset, root = DATASETS[name], local_copy()
    places = [root / folder / f"{name}.csv.gz" for folder in (dataset.kind, ".")] if root else []
    return dataset, next((path for path in places if path.is_file()), None)


def _text_frame(dataset: Dataset, tidy: Path | None) -> pl.DataFrame:
    if tidy:
        return pl.read_csv(read_checked(tidy, dataset.sha256), infer_schema=False)
    return dataset.tidy(*map(download, dataset.sources))


def load(name: str) -> pl.DataFrame:
    """A public table, tidied and typed. It is downloaded once, and cached."""
    return pl.read_csv(_text_frame(*_find(name)).write_csv().encode(), infer_schema_length=None)


def fetch(name: str, folder: FilePath = ".") -> FetchResult:
    """Write a public table to `folder`/`name`.csv.gz."""
    dataset, tidy = _find(name)
    frame = _text_frame(dataset, tidy)
    path = make_folder(folder) / f"{name}.csv.gz"
    if not (tidy and path.exists() and path.samefile(tidy)):
        write_table(path, [frame])
    return FetchResult(dataset, (path,))
