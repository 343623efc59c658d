"""Decision repair as a scikit-learn meta-estimator around a fitted model."""

import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from fairwright.auditing.drift import drift
from fairwright.data.column import Column
from fairwright.data.draws import row_keys
from fairwright.data.frames import aligned, attributes_of, columns_of, is_matrix, is_pandas
from fairwright.data.text import as_id
from fairwright.decisions.apply import unseen_warning
from fairwright.decisions.fit import repair
from fairwright.decisions.models import Scorer
from fairwright.decisions.rule import draw
from fairwright.decisions.stats import decision_stats
from fairwright.errors import FairwrightWarning, InputError, listing, quote
from fairwright.io.atomic import FilePath
from fairwright.io.reader import as_names

_SMALL_BATCH = 200
_ID, _LABEL, _ROWS, _GROUP = "ids=", "y=", "X=", "sensitive_features="  # clash with no column


class DecisionRepair(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Make a fitted model's decisions meet a ratio on new people, with a stated confidence.

    `fit` takes an audit sample that the model was not trained on, and raises
    `NotCertifiedError` if no rule passes. `predict` needs nobody's group, unless `by_group`.

    Args:
        estimator: A fitted classifier, regressor or pipeline, or a function from X to scores. It
            is never fitted again, and `clone` keeps it. X may be anything that it takes.
        using: What the rule reads besides the score: columns of X (x0, x1, ... in a matrix) or of
            `context`, or a function from X to a table of them, as for a list of texts.
        by_group: Give each group a cut-off of its own; `predict` then takes `sensitive_features`.
        cutoff: By default the model's own: 0.5 for probabilities and 0 for a decision function.
        stats: Counts that another party made, with this model's scores. `fit` then needs no rows.
        favorable: The class that selects a person; by default, the second.
        id: The column of ids on which draws depend; by default, one called id. Without ids, a
            draw depends on the score and the pandas index, or the row's place among equal scores.

    The other arguments are those of `decision_stats` and `repair`.

    Attributes:
        rule_: The `DecisionRule`.
        result_: The `RuleResult`, with the rule's effects and cost.
    """

    def __init__(
        self,
        estimator: Any,
        *,
        using: str | Sequence[str] | Callable[[Any], Any] = (),
        by_group: bool = False,
        min_ratio: float = 0.8,
        criterion: str = "impact-ratio",
        share: float | None = None,
        confidence: float = 0.95,
        cutoff: float | None = None,
        scale: str = "auto",
        stats: Any = None,
        bins: Mapping[str, Sequence[float]] | None = None,
        categorical: Sequence[str] = (),
        score_bins: int = 20,
        response_method: str = "auto",
        favorable: Any = None,
        id: str | None = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.using = using
        self.by_group = by_group
        self.min_ratio = min_ratio
        self.criterion = criterion
        self.share = share
        self.confidence = confidence
        self.cutoff = cutoff
        self.scale = scale
        self.stats = stats
        self.bins = bins
        self.categorical = categorical
        self.score_bins = score_bins
        self.response_method = response_method
        self.favorable = favorable
        self.id = id
        self.random_state = random_state

    def __sklearn_clone__(self) -> Self:
        settings = self.get_params(deep=False)
        return type(self)(settings.pop("estimator"), **deepcopy(settings))

    def fit(
        self,
        X: Any = None,
        y: Any = None,
        *,
        sensitive_features: Any = None,
        context: Any = None,
        ids: Any = None,
    ) -> Self:
        """`context` is a table of further columns for `using`, and `ids` one id per row."""
        scorer = Scorer.of(self.estimator, self.response_method, self.favorable)
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        stats = self.stats
        if (stats is None) == (sensitive_features is None):
            raise InputError(
                "DecisionRepair needs either an audit sample with sensitive_features, or its "
                "counts as stats, and not both."
            )
        if stats is None:
            stats = self._count(scorer, X, y, sensitive_features, context, ids, seed)
        names = ("min_ratio", "criterion", "share", "confidence", "scale")
        result = repair(stats, seed=seed, **{name: getattr(self, name) for name in names})
        if self.cutoff not in (None, result.counts.cutoff):
            raise InputError(f"The counts are for the cut-off {result.counts.cutoff:g}, not yours.")
        self.rule_, self.result_, self.scorer_ = result.require(), result, scorer
        self.classes_ = np.asarray(scorer.classes if scorer.is_binary else [0, 1])
        _warn(result.summary().warnings)
        return self

    def predict(
        self, X: Any, *, sensitive_features: Any = None, context: Any = None, ids: Any = None
    ) -> np.ndarray:
        """One decision per row, as the model's own classes if it has two, and else 0 or 1."""
        chances, scores, own = self._chances(X, sensitive_features, context, ids)
        if own is not None:
            texts = as_id(own)
            Column("ids", own).require(texts.is_not_null().to_numpy(), "an id", "Fill it in.")
            keys = row_keys(texts)
        else:
            keys = _stand_in_keys(X, scores)
            if len(keys) < _SMALL_BATCH and ((chances > 0) & (chances < 1)).any():
                _warn([_NO_IDS])
        selected = draw(chances, keys, self.rule_.seed)
        return np.asarray(self.classes_[(selected == self._favours_second).astype(int)])

    def predict_proba(
        self, X: Any, *, sensitive_features: Any = None, context: Any = None
    ) -> np.ndarray:
        """The chance of each decision. Thresholding these voids the guarantee: use `predict`."""
        chances = self._chances(X, sensitive_features, context, None)[0]
        second = chances if self._favours_second else 1 - chances
        return np.column_stack([1 - second, second])

    def save(self, path: FilePath) -> None:
        """Save the rule alone, for `apply` on a table that has the model's scores."""
        check_is_fitted(self)
        self.rule_.save(path)

    @property
    def _favours_second(self) -> bool:
        return self.scorer_.favourable == 1 or not self.scorer_.is_binary

    def _count(
        self, scorer: Scorer, X: Any, y: Any, groups: Any, context: Any, ids: Any, seed: Any
    ) -> Any:
        scores = scorer(X)
        if (cutoff := scorer.cutoff if self.cutoff is None else self.cutoff) is None:
            raise InputError("This model has no cut-off of its own. Give one as cutoff=.")
        table = self._table(X, context)
        using = list(table) if callable(self.using) else as_names(self.using)
        chosen, attributes = _pick(table, using), attributes_of(groups)
        if self.by_group:
            chosen |= attributes
        # A group column is read by the rule only if `using` holds the very same values.
        inputs = {**chosen, **{_GROUP + name: own for name, own in attributes.items()}}
        inputs |= _present({_LABEL: y, _ID: self._ids(table, ids), _ROWS: _rows(X, scores)})
        columns = aligned(inputs)
        read = [n for n in attributes if n in chosen and columns[n].equals(columns[_GROUP + n])]
        named = {name: name if name in read else _GROUP + name for name in attributes}
        favorable = self.favorable
        if scorer.classes is not None:
            favorable = scorer.classes[scorer.favourable]
        counts = decision_stats(
            pl.DataFrame(columns),
            group=list(named.values()),
            score=_ROWS,
            cutoff=cutoff,
            using=list(chosen),
            label=None if y is None else _LABEL,
            favorable=None if y is None else favorable,
            bins=self.bins,
            categorical=self.categorical,
            score_bins=self.score_bins,
            id=_ID if _ID in columns else None,
            seed=seed,
        )
        shown = tuple(name.removeprefix(_GROUP) for name in counts.group_columns)
        return replace(counts, score="score", group_columns=shown)

    def _chances(
        self, X: Any, groups: Any, context: Any, ids: Any
    ) -> tuple[np.ndarray, np.ndarray, pl.Series | None]:
        check_is_fitted(self)
        rule, scores, table = self.rule_, self.scorer_(X), self._table(X, context)
        if self.by_group:
            names = self.result_.counts.group_columns
            given = [] if groups is None else list(attributes_of(groups).items())
            if len(given) != len(names):
                raise InputError(f"by_group needs sensitive_features with {listing(names)}.")
            by_name = dict(given).keys() == set(names)
            table |= dict(given) if by_name else dict(zip(names, dict(given).values(), strict=True))
        extra = _present({_ID: self._ids(table, ids), _ROWS: _rows(X, scores)})
        columns = aligned({**_pick(table, rule.using), **extra})
        cells = rule.layout.locate(scores, [Column(name, columns[name]) for name in rule.using])
        people = np.bincount(cells, minlength=rule.chances.size)
        if unseen := int(people.reshape(rule.layout.shape)[-1].sum()):
            _warn([unseen_warning(unseen, len(cells), rule.using)])
        if len(cells) >= _SMALL_BATCH:
            shift = drift(people, rule.fitted, what="rule", fix="a current audit sample")
            _warn([shift.warning] if shift.warning else [])
        return rule.chances.ravel().take(cells), scores, columns.get(_ID)

    def _table(self, X: Any, context: Any) -> dict[str, Any]:
        """All the columns that `using` and `id` may name."""
        if callable(self.using):
            made = self.using(X)
            return attributes_of(made) if _is_table(made) else {"using": made}
        own = columns_of(X, "X") if _is_table(X) else {}
        return own | ({} if context is None else columns_of(context, "context"))

    def _ids(self, table: Mapping[str, Any], ids: Any) -> Any:
        if ids is not None or self.id is None:
            return table.get("id") if ids is None else ids
        return _pick(table, [self.id])[self.id]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        tags.classifier_tags.multi_class = tags.target_tags.required = False
        return tags


_NO_IDS = (
    "These rows have no ids, so people with the same score in different small batches get the "
    "same draw. Where scores often tie, that voids the guarantee: pass ids=."
)


def _is_table(value: Any) -> bool:
    return hasattr(value, "columns") or isinstance(value, Mapping) or is_matrix(value)


def _present(inputs: Mapping[str, Any]) -> dict[str, Any]:
    return {name: values for name, values in inputs.items() if values is not None}


def _rows(X: Any, scores: np.ndarray) -> Any:
    """The scores, under X's index if it has one, so that the other inputs are checked by it."""
    if not is_pandas(X) or len(X) != len(scores):
        return scores
    return sys.modules["pandas"].Series(scores, index=X.index)


def _pick(table: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    for name in names:
        if name not in table:
            has = f"They have {listing(table, 30)}" if table else "X is not a table"
            raise InputError(
                f"Neither X nor context has the column {quote(name)}. {has}; pass it in context=."
            )
    return {name: table[name] for name in names}


def _stand_in_keys(X: Any, scores: np.ndarray) -> np.ndarray:
    """Keys for rows without ids. Position alone would give every lone row the same draw."""
    if is_pandas(X) and X.index.is_unique:
        apart = row_keys(pl.Series(list(map(str, X.index)), dtype=pl.String))
    else:
        ties = pl.DataFrame({"score": scores.astype(np.float32)})
        apart = (
            ties.select(pl.int_range(pl.len()).over("score")).to_numpy().ravel().astype(np.uint64)
        )
    bits = scores.astype(np.float32).view(np.uint32).astype(np.uint64)
    return np.asarray(apart ^ (bits << np.uint64(32)))


def _warn(messages: Sequence[str]) -> None:
    for message in messages:
        warnings.warn(message, FairwrightWarning, stacklevel=3)
