"""Several files as one table."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from fairwright.data.decimals import Decimals
from fairwright.data.text import fold
from fairwright.errors import InputError, counted, listing, quote
from fairwright.io.files import detect_format
from fairwright.io.folders import Folder
from fairwright.io.layout import unique_names
from fairwright.io.parts import Part, Request
from fairwright.io.source import Source

_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,17}")


def open_files(folder: Folder, open_file: Callable[[Path], Source], scheduler: Any) -> Source:
    """Every file is opened and compared first, so that a misfit is found before any work."""
    _check_apart(folder)
    members = [open_file(file) for file in folder.files]
    paths = [folder.partition(file) for file in folder.files]
    first, formats = members[0], [detect_format(file) for file in folder.files]
    added = [name for name in paths[0] if not first.lookup(name)]
    spellings = []
    for member, kind, values in zip(members, formats, paths, strict=True):
        if kind != formats[0] or member.decimals.separator != first.decimals.separator:
            raise _misfit(folder, first, member, "have different formats or separators")
        if set(values) != set(paths[0]):
            raise _misfit(folder, first, member, "lie in different kinds of partition folders")
        spellings.append(_spellings(folder, first, member))
    _check_types(folder, members, spellings)
    partitions = _partitions(added, paths, typed=not first.untyped)
    written = [*first.written, *added]
    partitions.columns = unique_names(written)[len(first.written) :]
    remarks: dict[str, str] = {}
    if folder.others:
        names = listing((file.name for file in folder.others), 3)
        remarks["others"] = f"passed over {counted(len(folder.others), 'other file')}: {names}."

    def scan(request: Request) -> Iterator[Part]:
        stored = [name for name in request.keep if name in first.columns] or first.columns[:1]
        for number, (member, own) in enumerate(zip(members, spellings, strict=True)):
            coded = frozenset(own[name] for name in stored if name in request.coded)
            inner = Request([own[name] for name in stored], coded, request.pool)
            finish = partial(_completed, stored, partitions.slice(number, 1), request.keep)
            assert member.scan
            for part in member.scan(inner):
                yield replace(part, file=member.name).then(finish)
        remarks.update(_remarks(members))

    return Source(
        written=written,
        scan=scan,
        path=folder.path,
        files=folder.files,
        scheduler=scheduler,
        origin=partial(folder.origin, scheduler),
        decimals=_decimals(folder, members),
        untyped=first.untyped,
        remarks=remarks,
        headless=first.headless,
    )


def _check_apart(folder: Folder) -> None:
    """The same file under two names would be counted twice."""
    seen: dict[Path, Path] = {}
    for file in folder.files:
        real = file.resolve()
        name = real.with_name(real.name.removesuffix(".gz"))
        if (other := seen.setdefault(name, file)) != file:
            raise InputError(
                f"{folder.path} is {folder.kind} with the same rows twice: {other} and {file} are "
                "links to one file, or one is the other packed. Remove one, or give a pattern "
                "that matches only one."
            )


def _misfit(folder: Folder, first: Source, other: Source, how: str) -> InputError:
    return InputError(
        f"{folder.path} is {folder.kind} whose files are not one table: {first.name} and "
        f"{other.name} {how}. Give one file, or a pattern that matches only one table's parts."
    )


def _spellings(folder: Folder, first: Source, member: Source) -> dict[str, str]:
    """What a file calls each column of the first. Their order and letter case may differ."""
    if set(member.columns) == set(first.columns):
        return {name: name for name in first.columns}
    ours, theirs = ({fold(name): name for name in source.columns} for source in (first, member))
    odd = [(ours | theirs)[name] for name in sorted(set(ours) ^ set(theirs))]
    if odd or not len(ours) == len(first.columns) == len(member.columns):
        how = f"do not both have the columns {listing(odd or first.columns)}"
        raise _misfit(folder, first, member, how)
    return {name: theirs[folded] for folded, name in ours.items()}


def _check_types(
    folder: Folder, members: Sequence[Source], spellings: Sequence[Mapping[str, str]]
) -> None:
    """Numbers may differ in width, and text in how it is stored. Any other change is refused."""
    firsts: dict[str, tuple[Source, pl.DataType]] = {}
    for member, own in zip(members, spellings, strict=True):
        types = dict(zip(member.columns, member.types, strict=False))
        for name in own:
            if (dtype := types.get(own[name], pl.Null())) != pl.Null:
                other, known = firsts.setdefault(name, (member, dtype))
                if _kind(known) != _kind(dtype):
                    how = f"hold {quote(name)} as {known.base_type()} and {dtype.base_type()}"
                    raise _misfit(folder, other, member, how)


def _kind(dtype: pl.DataType) -> object:
    if isinstance(dtype, pl.Datetime):
        return pl.Datetime, dtype.time_zone
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return "text"
    return "number" if dtype.is_numeric() else dtype.base_type()


def _partitions(
    names: Sequence[str], paths: Sequence[Mapping[str, str | None]], *, typed: bool
) -> pl.DataFrame:
    """One row per file. Values become numbers only where that changes no spelling."""
    columns = []
    for name in names:
        values = [path[name] for path in paths]
        whole = typed and all(value is None or _WHOLE.fullmatch(value) for value in values)
        columns.append(pl.Series(name, values, pl.String).cast(pl.Int64 if whole else pl.String))
    return pl.DataFrame(columns)


def _completed(
    names: Sequence[str], partition: pl.DataFrame, keep: Sequence[str], frame: pl.DataFrame
) -> pl.DataFrame:
    columns = dict(zip(names, frame, strict=True))
    columns |= {column.name: column.new_from_index(0, frame.height) for column in partition}
    return pl.DataFrame({name: columns[name] for name in keep})


def _decimals(folder: Folder, members: Sequence[Source]) -> Decimals:
    marks = {member.decimals.elsewhere: member for member in members if member.decimals.elsewhere}
    if len(marks) > 1 and not members[0].decimals.forced:
        raise _misfit(folder, marks["."], marks[","], "have different decimal marks")
    return replace(members[0].decimals, elsewhere=next(iter(marks), None))


def _remarks(members: Sequence[Source]) -> dict[str, str]:
    """Each kind of remark once, from the first file that has it."""
    found = {}
    for kind in dict.fromkeys(kind for member in members for kind in member.remarks):
        first, *others = (member for member in members if kind in member.remarks)
        more = f" The like holds for {counted(len(others), 'other file')}." if others else ""
        found[kind] = f"in {quote(first.name, 200)}, {first.remarks[kind]}{more}"
    return found
