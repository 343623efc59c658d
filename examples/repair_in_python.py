"""Audit a model, repair its inputs from a population table, and audit it again."""

from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fairwright
from fairwright.table import BlindTransport, population_stats

people = fairwright.datasets.synthetic_loans(60_000)
history, survey, applicants = people[:10_000], people[10_000:50_000], people[50_000:]
features = ["age", "income", "years_employed", "debt_ratio", "late_payments"]
model = make_pipeline(StandardScaler(), LogisticRegression())
model.fit(history.select(features), history["repaid"])

# Only the survey knows anyone's sex, and only its counts are used.
stats = population_stats(survey, group="sex", columns=["income", "years_employed"])
repaired = BlindTransport(stats, max_tv=0.05, id="id").fit_transform(applicants.drop("sex"))

for name, rows in (("before", applicants), ("after", repaired)):
    result = fairwright.audit(
        model.predict(rows.select(features)),
        sensitive_features=applicants["sex"],
        labels=applicants["repaid"],
    )
    ratio, accuracy = result.impact_ratio.value, result.overall.accuracy.value
    print(f"{name}: impact ratio {ratio:.2f} ({result.verdict}), accuracy {accuracy:.2f}")
