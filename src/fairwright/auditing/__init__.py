"""From rows to counts, and from counts to rates, gaps, intervals and verdicts."""

from fairwright.auditing.counts import Counts
from fairwright.auditing.evaluate import evaluate
from fairwright.auditing.result import AuditResult, GroupAudit, GroupRates, Metric, Verdict
from fairwright.auditing.run import audit, audit_file, count

__all__ = [
    "AuditResult",
    "Counts",
    "GroupAudit",
    "GroupRates",
    "Metric",
    "Verdict",
    "audit",
    "audit_file",
    "count",
    "evaluate",
]
