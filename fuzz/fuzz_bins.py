"""Any text is a bin with ordered ends, or no bin; and a label that we write reads back."""

import math
from collections.abc import Iterator

from fairwright.data.bin_labels import parse_bin, write_bin

from harness import Choices

LABELS = (
    "26-35|<26|56+|[26, 36)|(1,5; 2,5]|65 years and over|$10,000 to under $15,000|(-inf, 3]|"
    "1e3 - 2e308|at least .5|−5–−1|[1e999, inf)|up to 1 000|≥ 5e-324|more than 1.7e308"
)


def seeds() -> Iterator[bytes]:
    return (b"\0" + label.encode() for label in LABELS.split("|"))


def check(data: bytes) -> None:
    choices = Choices(data)
    mark = choices.pick(".,")
    if (span := parse_bin(choices.text(), mark)) is None:
        return
    low, high = span
    assert low <= high and low < math.inf and high > -math.inf
    if low < high and (math.isfinite(low) or math.isfinite(high)):
        below = math.nextafter(high, -math.inf) if math.isfinite(high) else high
        assert parse_bin(write_bin(low, high)) == (low, below)
