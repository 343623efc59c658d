"""Any bytes are read as a population table and repair some rows, or are refused with a message."""

from collections.abc import Iterator
from contextlib import suppress

import polars as pl

from fairwright import FairwrightError
from fairwright.table import repair

from harness import SAVED, written

ROWS = pl.read_csv(SAVED / "rows.csv")
TEXTS = (
    'pay,a,b\n<20,10,30\n"[20, 25)",20,20\n25+,30,10\n',
    "zone;pay;group;count\nnorth;under 20;a;5\nnorth;20 and over;b;7\nsouth;under 20;b;1,5\n"
    "south;20 and over;a;3\n",
    "zone,women,men,Total\nnorth,40%,60%,50%\nsouth,60%,40%,50%\nTotal,100%,100%,100%\n",
)


def seeds() -> Iterator[bytes]:
    return (text.encode() for text in TEXTS)


def check(data: bytes) -> None:
    with suppress(FairwrightError):
        assert repair(ROWS, written("stats.csv", data)).repaired.height == ROWS.height
