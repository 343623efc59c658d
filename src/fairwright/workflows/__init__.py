"""What joins several methods: comparing them, applying saved files, and the demo."""

from fairwright.workflows.apply import apply_file, load
from fairwright.workflows.compare_table import compare_table
from fairwright.workflows.comparison import ComparisonResult
from fairwright.workflows.contrast import population_contrast
from fairwright.workflows.demo import DemoResult, run_demo
from fairwright.workflows.monitoring import MonitorResult, monitor

__all__ = [
    "ComparisonResult",
    "DemoResult",
    "MonitorResult",
    "apply_file",
    "compare_table",
    "load",
    "monitor",
    "population_contrast",
    "run_demo",
]
