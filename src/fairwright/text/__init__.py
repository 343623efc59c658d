"""Identity-term bias in text classifiers: its audit, and its repair by weights.

Only the networks and the adapters for PyTorch and Hugging Face need an extra.
"""

from typing import Any

from fairwright import lazy

_MODULES = {
    "text.terms": ["read_terms", "Term", "Terms"],
    "text.grammar": ["read_grammar", "Grammar"],
    "text.templates": ["make_templates", "read_templates", "Templates"],
    "text.audit": ["audit_text"],
    "text.audit_report": ["TextAudit"],
    "text.weights": ["WeightSettings"],
    "text.weighting": ["weigh_table", "InstanceWeights"],
    "text.weights_report": ["WeightsResult"],
    "text.swap": ["swap_words"],
    "text.augment": ["swap_table", "supplement_table", "Augmented"],
    "text.compare": ["compare_text"],
    "text.comparison": ["TextComparison"],
    "text.models": ["linear_model"],
    "text.networks": ["LSTM", "CNN"],
    "text.trainers": ["fit_weighted"],
    "text.torch_loss": ["weighted_cross_entropy"],
    "text.hf_trainer": ["WeightedTrainer"],
}

__all__ = [name for names in _MODULES.values() for name in names]


def __getattr__(name: str) -> Any:
    return lazy.find(__name__, _MODULES, name)


def __dir__() -> list[str]:
    return sorted(__all__)
