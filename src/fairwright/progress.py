"""Progress of long work, on stderr and only when that is a terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 0.7
_REDRAW_SECONDS = 0.1


@contextmanager
def progress(task: str) -> Iterator[Callable[[str], None]]:
    """Yield a function that shows how far `task` has come. Quick work shows nothing."""
    visible = sys.stderr is not None and sys.stderr.isatty()
    due = time.monotonic() + _QUIET_SECONDS
    width = 0

    def update(state: str) -> None:
        nonlocal due, width
        if visible and time.monotonic() >= due:
            line = f"{task}: {state}"
            print(f"\r{line:<{width}}", end="", file=sys.stderr, flush=True)
            due, width = time.monotonic() + _REDRAW_SECONDS, max(width, len(line))

    try:
        yield update
    finally:
        if width:
            print(f"\r{'':<{width}}\r", end="", file=sys.stderr, flush=True)
