"""One way to time a piece of work against its peer, in the same run."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Race:
    work: str
    peer: str
    ours: float  # seconds
    theirs: float
    target: float  # how many times faster ours is meant to be

    @property
    def met(self) -> bool:
        return self.theirs / self.ours >= self.target

    def row(self) -> str:
        speedup = f"{self.theirs / self.ours:,.1f}×{'' if self.met else ' (missed)'}"
        times = f"{self.ours:.3g} s | {self.peer} | {self.theirs:.3g} s"
        return f"| {self.work} | {times} | {speedup} | {self.target:g}× |"


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    """Callers run the work once beforehand, to check it, so imports and caches are warm."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)
