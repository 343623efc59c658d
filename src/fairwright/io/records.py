"""JSON Lines and Parquet: formats that name their columns and keep their types."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from fairwright.data.text import fold
from fairwright.errors import InputError
from fairwright.io.files import open_bytes, open_text
from fairwright.io.layout import CHUNK_CELLS, to_frame, unique_names


class JsonLines:
    def __init__(self, path: Path, encoding: str) -> None:
        self.path, self.encoding = path, encoding
        # A key may first occur on any line. Spellings of it that never share a line are one column.
        self.written: list[str] = []
        self._places: dict[str, int] = {}
        for keys in dict.fromkeys(tuple(record) for record in self._records()):
            for key in keys:
                if key not in self._places:
                    used = {self._places.get(other) for other in keys}
                    same = (i for i, name in enumerate(self.written) if fold(name) == fold(key))
                    self._places[key] = next((i for i in same if i not in used), len(self.written))
                    if self._places[key] == len(self.written):
                        self.written.append(key)
            if len({self._places[key] for key in keys}) < len(keys):
                raise InputError(
                    f"{path} has keys that differ only in letter case or spaces, on some lines "
                    "together and on others apart. Give each column one key."
                )

    def _records(self) -> Iterator[dict[str, Any]]:
        with open_text(self.path, self.encoding) as stream:
            for number, line in enumerate(stream, 1):
                if not line.strip():
                    continue
                try:
                    record = json.loads(line)
                    if "\\ud" in line.lower():
                        json.dumps(record, ensure_ascii=False).encode()  # half a surrogate pair
                except (ValueError, RecursionError) as error:
                    raise self._error(number, line, getattr(error, "msg", "bad value")) from error
                if not isinstance(record, dict):
                    raise self._error(number, line, "not an object")
                yield record

    def _error(self, number: int, line: str, cause: str) -> InputError:
        cause = "it starts a JSON array" if line.lstrip().startswith("[") else cause
        return InputError(
            f"{self.path}, line {number} is not valid JSON Lines ({cause}). "
            "Write one whole JSON object on each line, with nothing between or around them."
        )

    def frames(self, keep: Sequence[str]) -> Iterator[pl.DataFrame]:
        records, names = self._records(), unique_names(self.written)
        while batch := list(islice(records, max(CHUNK_CELLS // len(names), 1))):
            rows: list[list[Any]] = [[None] * len(names) for _ in batch]
            for row, record in zip(rows, batch, strict=True):
                for key, value in record.items():
                    row[self._places[key]] = value
            yield to_frame(rows, names)


class Parquet:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._scan() as table:
            self.written = table.collect_schema().names()

    @contextmanager
    def _scan(self) -> Iterator[pl.LazyFrame]:
        with open_bytes(self.path, seekable=True) as stream:
            try:
                yield pl.scan_parquet(stream)
            except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
                raise InputError(
                    f"{self.path} is a damaged or cut-off Parquet file. Copy or export it again."
                ) from error

    def frames(self, keep: Sequence[str]) -> Iterator[pl.DataFrame]:
        names = unique_names(self.written)
        with self._scan() as table:
            chosen = table.select(pl.nth(names.index(name)).alias(name) for name in keep)
            yield from chosen.collect_batches(chunk_size=max(CHUNK_CELLS // len(keep), 1))
