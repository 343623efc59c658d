"""What the harnesses share. They write their files to the current folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

SAVED = Path(__file__).resolve().parent.parent / "tests" / "saved"

T = TypeVar("T")


class Choices:
    """The fuzzer's bytes as a series of choices. Once they run out, each is the first option."""

    def __init__(self, data: bytes) -> None:
        self.rest = data

    def take(self, count: int) -> bytes:
        taken, self.rest = self.rest[:count], self.rest[count:]
        return taken

    def pick(self, options: Sequence[T]) -> T:
        return options[int.from_bytes(self.take(1 + (len(options) > 256))) % len(options)]

    def text(self) -> str:
        """All the remaining bytes."""
        return self.take(len(self.rest)).decode(errors="replace")


def written(name: str, content: bytes) -> Path:
    (path := Path(name)).write_bytes(content)
    return path
