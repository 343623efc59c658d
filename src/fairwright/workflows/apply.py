"""Opening a saved `.fw` file of any kind that can be applied to rows."""

from dataclasses import replace
from typing import Any

from fairwright.io import check_outputs
from fairwright.io.atomic import FilePath
from fairwright.io.files import origin_of
from fairwright.io.saved import read_saved
from fairwright.table import ApplyResult, RepairMap, apply_repair, repair_map


def load(path: FilePath) -> RepairMap:
    """The saved repair in a file. Opening one runs no code from it."""
    return read_saved(path, {repair_map.KIND: RepairMap.from_saved})


def apply_file(saved: FilePath, table: Any, **options: Any) -> ApplyResult:
    """Apply a saved repair to a path or dataframe. The options are `table.apply_repair`'s."""
    check_outputs([options.get("output")], [saved])
    result = apply_repair(load(saved), table, **options)
    return replace(result, inputs=(*result.inputs, origin_of(saved)))
