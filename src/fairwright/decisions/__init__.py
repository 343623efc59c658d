"""Decision rules that meet a stated ratio, with a guarantee, fitted from counts alone."""

from typing import Any

from fairwright import lazy

_MODULES = {
    "decisions.apply": ("DecideResult", "apply_rule"),
    "decisions.counts": ("DecisionCounts",),
    "decisions.counts_file": ("read_counts",),
    "decisions.estimator": ("DecisionRepair",),
    "decisions.fit": ("repair",),
    "decisions.penalty": ("BoostingObjective",),
    "decisions.penalty_torch": ("BlindParityLoss",),
    "decisions.result": ("NotCertifiedError", "RuleResult"),
    "decisions.rule": ("DecisionRule",),
    "decisions.stats": ("decision_stats",),
}

__all__ = sorted(name for names in _MODULES.values() for name in names)


def __getattr__(name: str) -> Any:
    return lazy.find(__name__, _MODULES, name)


def __dir__() -> list[str]:
    return __all__
