"""Print the speed table of docs/results.md, and exit with 1 if a target is missed."""

import sys

from bench_audit import audit_race
from bench_startup import help_race
from bench_transport import conic_race, sinkhorn_race


def main() -> int:
    print("| Work | Time | Against | Its time | Speed-up | Target |")
    print("| --- | --- | --- | --- | --- | --- |")
    races = []
    for run in (audit_race, conic_race, sinkhorn_race, help_race):
        races.append(run())
        print(races[-1].row(), flush=True)
    return 0 if all(race.met for race in races) else 1


if __name__ == "__main__":
    sys.exit(main())
