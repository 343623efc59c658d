"""Scores from any fitted model: a classifier, a regressor, a pipeline or a function."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from fairwright.data.column import Column
from fairwright.data.frames import columns_of, select, to_series
from fairwright.data.text import keyword, value_text
from fairwright.decisions.layout import read_scores
from fairwright.errors import InputError, check_choice, listing, quote

_CUTOFFS = {"predict_proba": 0.5, "decision_function": 0.0, "predict": None}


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

    def __call__(self, X: Any) -> np.ndarray:
        names = getattr(self.model, "feature_names_in_", None)
        if names is not None and hasattr(X, "columns") and not isinstance(X, Mapping):
            own = list(columns_of(X, "X"))
            if set(names) < set(own):  # ids, and columns that only the rule reads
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
