"""Start-up

Each command runs 11 times in a new process.
"""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from timing import Race, median_seconds


def results() -> Iterator[Race]:
    program = str(Path(sys.executable).with_name("fairwright"))
    times = []
    for command in ([program, "--help"], [sys.executable, "-c", "import sklearn"]):
        start = partial(subprocess.run, command, check=True, capture_output=True)
        start()
        times.append(median_seconds(start, 11))
    yield Race("`fairwright --help`", '`python -c "import sklearn"`', *times, 3)
