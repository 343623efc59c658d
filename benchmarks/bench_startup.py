"""How soon the command line answers."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from timing import Race, median_seconds


def help_race() -> Race:
    program = str(Path(sys.executable).with_name("fairwright"))
    times = []
    for command in ([program, "--help"], [sys.executable, "-c", "import sklearn"]):
        start = partial(subprocess.run, command, check=True, capture_output=True)
        start()
        times.append(median_seconds(start, 11))
    return Race("`fairwright --help`", '`python -c "import sklearn"`', *times, 3)
