"""Public data sets, downloaded on request and checked, and seeded synthetic ones."""

from fairwright.datasets.catalog import DATASETS, Dataset, catalog
from fairwright.datasets.fetch import FetchResult, fetch, load
from fairwright.datasets.synthetic import synthetic_loans

__all__ = ["DATASETS", "Dataset", "FetchResult", "catalog", "fetch", "load", "synthetic_loans"]
