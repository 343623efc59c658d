"""Train a scikit-learn pipeline with and without instance weights, and audit both."""

import fairwright
from fairwright import text

TERMS = ["gay", "straight", "muslim", "christian", "black", "white", "female", "male"]

comments = fairwright.datasets.synthetic_comments()
train = comments.filter(split="train")
weights = text.InstanceWeights(TERMS).fit(train["text"], train["label"]).weights_

gaps = []
for name, given in (("Plain", None), ("Weighted", weights)):
    model = text.fit_weighted(text.linear_model(), train["text"], train["label"], given)
    metrics = text.audit_text(model, comments, terms=TERMS).metrics
    gaps.append(metrics["score_gap"])
    print(f"{name}: score gap {gaps[-1]:.3f}, AUC on the test rows {metrics['original_auc']:.3f}")
