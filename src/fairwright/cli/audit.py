"""`fairwright audit`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from fairwright.cli import audit_options as a
from fairwright.cli import options as o
from fairwright.cli.audit_options import JUDGE, MORE
from fairwright.cli.options import option

if TYPE_CHECKING:
    from fairwright.io import ReadOptions

_STATUS = {"within": 0, "outside": 1, "inconclusive": 3}


@o.reads
def audit(
    file: o.Files,
    group: o.Group,
    decision: Annotated[
        list[str] | None, option("The column of decisions. Repeat it to compare models.", "COL")
    ] = None,
    score: Annotated[
        list[str] | None, option("A column of scores, in its place. It repeats too.", "COL")
    ] = None,
    cutoff: a.Cutoff = None,
    top: Annotated[
        str | None, option("Select the highest scores, such as 100 or 10%.", "K")
    ] = None,
    label: a.Label = None,
    favorable: o.Favorable = None,
    weight: a.Weight = None,
    frequency_weights: a.Frequency = False,
    threshold: a.Threshold = "0.8",
    limit: Annotated[
        list[str] | None,
        option("The most that a gap may be, as in parity_gap=0.1.", "GAP=X", panel=JUDGE),
    ] = None,
    reference: Annotated[
        list[str] | None,
        option("The group to compare with; one value per --group.", "VALUE", panel=JUDGE),
    ] = None,
    alpha: a.Alpha = 0.05,
    check: Annotated[
        bool, option("Exit with 1 if outside, 3 if inconclusive.", None, "--check", panel=JUDGE)
    ] = False,
    strata: Annotated[
        list[str] | None,
        option(
            "Compare within each value of this, such as job grade, and pool.", "COL", panel=MORE
        ),
    ] = None,
    period: a.Period = None,
    every: a.Every = None,
    date_order: a.DateOrder = None,
    sweep: Annotated[
        bool, option("Audit a cut-off at every 5% of the scores.", None, "--sweep", panel=MORE)
    ] = False,
    sweep_at: Annotated[
        list[str] | None, option("Audit these cut-offs instead.", "X,Y", panel=MORE)
    ] = None,
    metric: a.Metrics = None,
    proxies: Annotated[
        bool,
        option("Measure what other columns reveal of the group.", None, "--proxies", panel=MORE),
    ] = False,
    proxy_columns: Annotated[
        list[str] | None, option("Measure only these as proxies.", "A,B", panel=MORE)
    ] = None,
    categorical: a.Categorical = None,
    seed: Annotated[int, option("The seed of the proxies' model.", "N", panel=MORE)] = 0,
    output: a.Output = None,
    detail: Annotated[
        bool, option("Print F1 scores too.", None, "--detail", panel="Output")
    ] = False,
    as_json: o.Json = False,
    report: o.Report = None,
    scheduler: o.Scheduler = None,
    *,
    options: "ReadOptions",
) -> None:
    """Measure how decisions differ between groups, and how sure that is."""
    limits = o.assignments("--limit", limit, "parity_gap=0.1")
    decisions, scores = decision or [], score or []

    def run() -> Any:
        from fairwright import auditing

        shared: dict[str, Any] = {
            "group": group,
            "cutoff": cutoff,
            "label": label,
            "favorable": favorable,
            "weight": weight,
            "frequency_weights": frequency_weights,
            "threshold": threshold,
            "limits": {name: o.number("--limit", value) for name, value in limits.items()},
            "reference": reference,
            "alpha": alpha,
            "strata": strata,
            "period": period,
            "every": every,
            "date_order": date_order,
            "top": top,
            "sweep": [o.number("--sweep-at", x) for x in o.names(sweep_at)] if sweep_at else sweep,
            "metrics": metric,
            "proxies": o.names(proxy_columns) or proxies,
            "categorical": o.names(categorical),
            "seed": seed,
            "options": options,
            "scheduler": scheduler,
        }
        if max(len(decisions), len(scores)) > 1:
            return auditing.audit_models(file, decisions=decisions, scores=scores, **shared)
        one, other = (next(iter(names), None) for names in (decisions, scores))
        return auditing.audit_file(file, decision=one, score=other, **shared)

    summary = a.finish(run, [file], output, as_json, report, detail=detail)
    if check:
        raise typer.Exit(_STATUS[summary.data["gate"]])
