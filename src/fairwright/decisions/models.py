"""Scores from any fitted model: a classifier, a regressor, a pipeline or a function."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from fairwright.data.column import Column
from fairwright.data.frames import columns_of, select, to_series
from fairwright.data.outcomes import is_yes_no
from fairwright.data.text import keyword, value_text
from fairwright.decisions.layout import read_scores
from fairwright.errors import InputError, check_choice, listing, quote
from fairwright.summary import percent

_CUTOFFS = {"predict_proba": 0.5, "decision_function": 0.0, "predict": None}
_SAME = 0.005  # the share of decisions that may differ, as at ties


@dataclass(frozen=True, eq=False)
class Scorer:
    model: Any
    method: str  # "__call__" for a function
    classes: np.ndarray | None
    favourable: int  # its place among the classes

    @classmethod
    def of(cls, model: Any, method: str, favorable: Any) -> "Scorer":
        check_choice("response_method", method, ["auto", *_CUTOFFS])
        tried = [*_CUTOFFS, "__call__"] if method == "auto" else [method]
        if not (found := [name for name in tried if hasattr(model, name)]):
            raise InputError(
                f"The estimator has no {' or '.join(tried[:3])}. Give a fitted model, or a "
                "function from rows to scores."
            )
        if (classes := getattr(model, "classes_", None)) is None:
            return cls(model, found[0], None, 1)
        names = [keyword(value_text(value) or "") for value in classes]
        wanted = names[-1] if favorable is None else keyword(value_text(favorable) or "")
        if wanted not in names or (favorable is None and len(names) != 2):
            given = "" if favorable is None else f", not {quote(favorable)}"
            raise InputError(
                f"favorable must name the class that selects a person: one of {listing(classes)}"
                f"{given}."
            )
        return cls(model, found[0], np.asarray(classes), names.index(wanted))

    @property
    def is_binary(self) -> bool:
        return self.classes is not None and len(self.classes) == 2

    @property
    def cutoff(self) -> float | None:
        """Where the model itself would select, if it has such a point."""
        if self.classes is None:
            return 0.5 if self.method == "predict_proba" else None
        return (
            (0.5 if self.method == "predict" else _CUTOFFS[self.method]) if self.is_binary else None
        )

    def doubts(self, favorable: Any) -> Iterator[str]:
        """Classes are in alphabetical order, so the second may well be 'denied'."""
        if self.classes is None or favorable is not None or self.classes.dtype.kind in "biuf":
            return
        if not is_yes_no(map(str, self.classes)):
            yield (
                f"The class {quote(self.classes[self.favourable])} is taken as the favourable one, "
                "and the ratio holds for that class only. Name the class as favorable=."
            )

    def own_cutoff(self, X: Any, scores: np.ndarray) -> tuple[float, list[str]]:
        """Where the model's `predict` selects, which a tuned threshold moves; and any doubt."""
        if (usual := self.cutoff) is None:
            raise InputError("This model has no cut-off of its own. Give one as cutoff=.")
        if self.classes is None or self.method == "predict" or not hasattr(self.model, "predict"):
            return usual, []
        selected = replace(self, method="predict")(X) > 0
        last = self.model.steps[-1][1] if hasattr(self.model, "steps") else self.model
        own = [getattr(last, name, None) for name in ("best_threshold_", "threshold")]
        tuned = [float(x) for x in own if isinstance(x, Real)]
        tried = [*tuned, *(2 * usual - x for x in tuned), usual]  # it may be the other class's
        differ = [float(np.mean((scores >= x) != selected)) for x in tried]
        if min(differ) <= _SAME:
            return tried[int(np.argmin(differ))], []
        return usual, [
            f"The model's own predict differs from the cut-off {usual:g} for "
            f"{percent(differ[-1])} of these rows. The rule starts from that cut-off; give "
            "another as cutoff=."
        ]

    def __call__(self, X: Any) -> np.ndarray:
        names = getattr(self.model, "feature_names_in_", None)
        if names is not None and hasattr(X, "columns") and not isinstance(X, Mapping):
            own = list(columns_of(X, "X"))
            # X may hold ids too, and columns that only the rule reads.
            if set(names) <= set(own) and list(names) != own:
                X = select(X, list(names))
        try:
            given = np.asarray(getattr(self.model, self.method)(X))
        except NotFittedError as error:
            raise InputError(
                "The estimator is not fitted. Fit it first, on other people than those whom "
                "DecisionRepair gets: the guarantee needs scores that it was not trained on."
            ) from error
        if self.method == "predict" and self.classes is not None:
            return np.asarray(given == self.classes[self.favourable], dtype=float)
        if given.ndim == 2 and given.shape[1] > 1:
            if self.classes is None and given.shape[1] > 2:
                raise InputError(f"The model gave {given.shape[1]} scores for each row. Give one.")
            given = given[:, self.favourable]
        elif self.is_binary and self.favourable == 0:
            given = 1 - given if self.method == "predict_proba" else -given
        return read_scores(Column("the model's scores", to_series(given, "scores")))
