"""From rows to counts, and from counts to rates, gaps, intervals and verdicts."""

from typing import Any

from fairwright import lazy
from fairwright.auditing.counts import Counts
from fairwright.auditing.evaluate import evaluate
from fairwright.auditing.result import AuditResult, GroupAudit, GroupRates, Metric, Verdict
from fairwright.auditing.run import audit, audit_file, audit_proxies, count

_MODULES = {
    "auditing.classes": ["ClassesResult", "audit_classes"],
    "auditing.ll144": ["LL144Result", "audit_ll144"],
    "auditing.membership": ["MembershipResult", "audit_membership"],
    "auditing.models": ["ModelsResult", "audit_models"],
    "auditing.proxies": ["ProxyResult"],
    "auditing.regression": ["RegressionResult", "audit_regression"],
    "auditing.scoring": ["BestWithin", "Scorer"],
    "auditing.strength": ["proxy_strength"],
}

__all__ = [
    "AuditResult",
    "Counts",
    "GroupAudit",
    "GroupRates",
    "Metric",
    "Verdict",
    "audit",
    "audit_file",
    "audit_proxies",
    "count",
    "evaluate",
]
__all__ += [name for names in _MODULES.values() for name in names]


def __getattr__(name: str) -> Any:
    return lazy.find(__name__, _MODULES, name)
