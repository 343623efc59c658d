"""Whatever Python's csv module writes is read back cell for cell, or refused: never misread."""

import csv
import io
from collections.abc import Iterator

from fairwright import InputError
from fairwright.io import open_table

from harness import Choices, written

HEADER = ["id", "one", "two"]


def seeds() -> Iterator[bytes]:
    for text in ("a/b/c/d", 'a,b/"/x\ny/ /;/\t', "é/1,5/#/\r/|/\ufeffz", '/ "a"/b""/\\'):
        yield from (bytes([number] * 4) + text.encode() for number in range(4))


def check(data: bytes) -> None:
    choices = Choices(data)
    writer = csv.writer(
        stream := io.StringIO(newline=""),
        delimiter=choices.pick(",;\t|"),
        quoting=choices.pick([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    )
    encoding = choices.pick(["utf-8", "utf-8-sig", "utf-16"])
    plain = ["p", "q"] * choices.pick([0, 1, 1100])  # so that the cells lie past the sampled rows
    cells = [*plain, *choices.text().split("/"), ""]
    rows = [[f"r{n}", *pair] for n, pair in enumerate(zip(cells[::2], cells[1::2], strict=False))]
    writer.writerows([HEADER, *rows])
    path = written("in.csv", stream.getvalue().encode(encoding))
    try:
        frame = open_table(path, HEADER).whole().frame
    except InputError:
        return
    assert frame.columns == HEADER
    assert [[cell or "" for cell in row] for row in frame.iter_rows()] == rows
