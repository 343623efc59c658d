"""Which files a folder or a pattern stands for, and what their paths say about their rows."""

import glob
import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from fairwright.errors import InputError, counted
from fairwright.io.files import EXTENSIONS, extension, open_bytes, origin_of
from fairwright.io.pools import open_pool
from fairwright.summary import Origin

_WILDCARD = re.compile(r"[*?[]")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_LARGE_BYTES = 1 << 23


@dataclass(frozen=True)
class Folder:
    path: Path  # as given: a folder or a pattern
    files: tuple[Path, ...]
    others: tuple[Path, ...]  # files in the folder that are no tables

    @property
    def kind(self) -> str:
        return "a folder" if self.path.is_dir() else "a pattern"

    @property
    def large(self) -> bool:
        return sum(file.stat().st_size for file in self.files) > _LARGE_BYTES

    def partition(self, file: Path) -> dict[str, str | None]:
        """The columns that folders such as `year=2024` give to the rows of a file."""
        steps = (step.partition("=") for step in file.parent.relative_to(_root(self.path)).parts)
        return {
            unquote(name): None if value in ("", _NO_VALUE) else unquote(value)
            for name, equals, value in steps
            if name and equals
        }

    def origin(self, scheduler: Any) -> Origin:
        """One checksum for all the files: that of their list as `sha256sum` prints it."""
        digest, root = hashlib.sha256(), _root(self.path)
        with open_pool(scheduler) as pool:
            found = pool.map(origin_of, (file.absolute() for file in self.files))
            for file, own in zip(self.files, found, strict=True):
                digest.update(f"{own.sha256}  ".encode() + bytes(file.relative_to(root)) + b"\n")
        name = root.resolve().name / self.path.relative_to(root)
        return Origin(f"{name} ({counted(len(self.files), 'file')})", digest.hexdigest())


def _is_pattern(path: Path) -> bool:
    return bool(_WILDCARD.search(str(path))) and not path.exists()


def _root(path: Path) -> Path:
    """The folder itself, or the one in which a pattern starts."""
    return next(step for step in (path, *path.parents) if not _is_pattern(step))


def _hidden(name: str) -> bool:
    """Marks, checksums, drafts and lock files, which writers leave beside their data."""
    return name.startswith((".", "~$")) or (name.startswith("_") and "=" not in name)


def _in_order(files: Iterable[Path]) -> tuple[Path, ...]:
    """By name, with part-2 before part-10."""

    def key(file: Path) -> tuple[list[str], Path]:
        return [re.sub("[0-9]+", lambda n: n[0].zfill(30), step) for step in file.parts], file

    return tuple(sorted(files, key=key))


def _walk(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.")

    seen = set()
    for place, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        here = Path(place)
        if here.resolve() in seen:
            raise InputError(f"{here} is a link to a folder that is read already. Remove the link.")
        seen.add(here.resolve())
        if {"_delta_log", ".hoodie"} & set(folders) or any(here.glob("metadata/*.metadata.json")):
            raise InputError(
                f"{here} is a Delta, Hudi or Iceberg table, whose folder also keeps deleted and "
                "replaced rows. Export its current rows as plain Parquet."
            )
        folders[:] = [name for name in folders if not _hidden(name)]
        yield from (here / name for name in names if not _hidden(name))


def _is_table(file: Path) -> bool:
    if extension(file) in (*EXTENSIONS, ".json"):
        return True
    with open_bytes(file) as stream:  # Hive and Athena name their files without an extension
        return stream.read(4) == b"PAR1"


def find_files(path: Path) -> Folder | None:
    """The files of a folder or pattern, in order; None if the path is neither."""
    if path.is_dir():
        found = {file: _is_table(file) for file in _in_order(_walk(path))}
        files = tuple(file for file, is_table in found.items() if is_table)
        if not files:
            raise InputError(
                f"{path} is a folder without a table in it. Give a file, a folder of Parquet or "
                "CSV files, or a pattern such as 'data/*.txt'."
            )
        return Folder(path, files, tuple(file for file in found if not found[file]))
    if not _is_pattern(path):
        return None
    root = _root(path)
    pattern = path.relative_to(root)
    matched: set[Path] = set()
    for name in glob.iglob(str(pattern), root_dir=root, recursive=True):  # noqa: PTH207
        if not any(_hidden(step) and step[0] not in _starts(pattern) for step in Path(name).parts):
            match = root / name
            matched.update(filter(_is_table, _walk(match)) if match.is_dir() else [match])
    if not matched:
        raise InputError(f"{path} does not exist, and as a pattern it matches no file. Check it.")
    return Folder(path, _in_order(matched), ())


def _starts(pattern: Path) -> set[str]:
    return {step[0] for step in pattern.parts}


def refuse_outputs_within(outputs: Iterable[object], inputs: Iterable[object]) -> None:
    """An output in a folder or pattern would replace a part of it, or be read with it next time."""
    paths = [Path(item) for item in inputs if isinstance(item, str | PathLike)]
    for output in (Path(item) for item in outputs if isinstance(item, str | PathLike)):
        for path in paths:
            root = _root(path).resolve()
            if not (path.is_dir() or _is_pattern(path)) or root not in output.resolve().parents:
                continue
            steps, pattern = output.resolve().relative_to(root).parts, path.relative_to(_root(path))
            is_table = output.exists() or extension(output) in EXTENSIONS
            if _matches(steps, pattern.parts, is_table=is_table):
                raise InputError(
                    f"The output {output} would be a part of the input {path}, which is "
                    f"{'a folder' if path.is_dir() else 'a pattern'}. Choose another place."
                )


def _matches(steps: Sequence[str], pattern: Sequence[str], *, is_table: bool) -> bool:
    if not pattern:  # the file itself has matched, or a folder above it
        return not steps or is_table
    if not steps:
        return False
    if pattern[0] == "**":
        skips = range(len(steps) + 1)
        return any(_matches(steps[skip:], pattern[1:], is_table=is_table) for skip in skips)
    fits = fnmatchcase(steps[0], pattern[0])
    return fits and _matches(steps[1:], pattern[1:], is_table=is_table)
