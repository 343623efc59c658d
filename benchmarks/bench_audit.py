"""Audit in memory

The rows have labels, and five groups in a pandas text column. Fairlearn computes three rates, once;
our time is the median of 15 audits.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from fairlearn import metrics

import fairwright

from timing import Race, median_seconds, timed

ROWS = 1_000_000
# Only the rates that the impact ratio and the gaps in parity, opportunity and odds need.
RATES = {
    "selection_rate": metrics.selection_rate,
    "tpr": metrics.true_positive_rate,
    "fpr": metrics.false_positive_rate,
}


def results() -> Iterator[Race]:
    rng = np.random.default_rng(0)
    member = rng.choice(5, ROWS, p=[0.5, 0.2, 0.15, 0.1, 0.05])
    groups = pd.Series(np.array(["north", "south", "east", "west", "central"])[member])
    labels = (rng.random(ROWS) < 0.4).astype(int)
    decisions = (rng.random(ROWS) < 0.2 + 0.5 * labels - 0.03 * member).astype(int)

    def ours() -> float:
        return fairwright.audit(decisions, groups, labels).impact_ratio.value

    def theirs() -> float:
        frame = metrics.MetricFrame(
            metrics=RATES, y_true=labels, y_pred=decisions, sensitive_features=groups
        )
        return frame.ratio()["selection_rate"]

    expected, seconds = timed(theirs)
    assert abs(ours() - expected) < 1e-9
    times = median_seconds(ours, 15), seconds
    yield Race("Audit of a million rows, with intervals", "`MetricFrame`, without", *times, 200)
