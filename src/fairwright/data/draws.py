"""Random numbers that depend on the seed and a row's id alone, not on order, batch or worker.

Saved repairs rely on these exact values: changing them would change released outputs.
"""

import numpy as np
import polars as pl

_GOLDEN = 0x9E3779B97F4A7C15
_MASKS = np.array([2 ** (8 * size) - 1 for size in range(9)], dtype=np.uint64)


def _mix(x: np.ndarray) -> np.ndarray:
    """The SplitMix64 finaliser."""
    x = x ^ (x >> np.uint64(30))
    x *= np.uint64(0xBF58476D1CE4E5B9)
    x ^= x >> np.uint64(27)
    x *= np.uint64(0x94D049BB133111EB)
    x ^= x >> np.uint64(31)
    return x


def row_keys(ids: pl.Series) -> np.ndarray:
    """Hash each id's UTF-8 text, eight bytes at a time."""
    lengths = ids.str.len_bytes().to_numpy().astype(np.int64)
    starts = np.cumsum(lengths) - lengths
    joined = ids.str.join("").item().encode() + bytes(8)
    words = np.ndarray(len(joined) - 7, dtype="<u8", buffer=joined, strides=(1,))
    keys = _mix(lengths.astype(np.uint64))
    rows: slice | np.ndarray = slice(None)
    for done in range(0, int(lengths.max(initial=1)), 8):
        if done and lengths[rows].min() <= done:
            rows = np.arange(len(keys))[rows][lengths[rows] > done]
        word = words[starts[rows] + done] & _MASKS.take(np.minimum(lengths[rows] - done, 8))
        keys[rows] = _mix(keys[rows] ^ word)
    return keys


def uniforms(keys: np.ndarray, seed: int, stream: int) -> np.ndarray:
    """One number in [0, 1) per key. Different streams are independent of each other."""
    salt = _mix(np.array([(((seed << 32) + stream + 1) * _GOLDEN) % 2**64], dtype=np.uint64))
    return (_mix(_mix(keys ^ salt)) >> np.uint64(11)) * 2.0**-53


def draw_from_rows(chances: np.ndarray, rows: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """For each entry of `rows`, a column of `chances`, drawn in proportion to that row."""
    drawn = np.empty(len(rows), dtype=np.intp)
    order = np.argsort(rows.astype(np.min_scalar_type(len(chances))), kind="stable")
    sizes = np.bincount(rows)
    stops = np.cumsum(sizes)
    for row in np.flatnonzero(sizes):
        members = order[stops[row] - sizes[row] : stops[row]]
        cumulative = np.cumsum(chances[row])
        drawn[members] = np.searchsorted(cumulative / cumulative[-1], uniform[members], "right")
    return drawn
