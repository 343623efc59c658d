"""Group-blind repair of a table's features, from population tables alone."""

from typing import Any

from fairwright.table.blind_transport import RepairFit, RepairSettings
from fairwright.table.repair_map import RepairMap
from fairwright.table.run import ApplyResult, RepairResult, apply_repair, repair
from fairwright.table.stats import StatsResult, population_stats

__all__ = [
    "ApplyResult",
    "BlindTransport",
    "RepairFit",
    "RepairMap",
    "RepairResult",
    "RepairSettings",
    "StatsResult",
    "apply_repair",
    "population_stats",
    "repair",
]


def __getattr__(name: str) -> Any:
    if name == "BlindTransport":  # on first use: scikit-learn is slow to import
        from fairwright.table.transformer import BlindTransport

        return BlindTransport
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
