"""Recognising the rows that taught a policy, without keeping the rows."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dtr.data.labels import as_label
from dtr.data.table import Table
from dtr.plain import Plain, plain

Hashes: TypeAlias = NDArray[np.uint64]


def hash_rows(table: Table, history: Iterable[str], results: Iterable[str]) -> Hashes:
    """Three hashes a row: of its history alone, with its id, and with its results.

    The first knows a patient under another outcome. The others tell patients apart where many
    share one history.
    """
    base = _mixed(table, history, np.zeros(len(table), dtype=np.uint64))
    named = _mixed(table, [table.id], base) if table.id else base
    return np.array([base, named, _mixed(table, results, base)])


def _mixed(table: Table, names: Iterable[str], hashes: Hashes) -> Hashes:
    for name in sorted(names):
        cells = table[name]
        if pd.api.types.is_numeric_dtype(cells):
            bits = _number_bits(cells.to_numpy(dtype=np.float64, na_value=np.nan))
        else:
            codes, uniques = pd.factorize(cells)
            labels = pd.Series([as_label(value) for value in uniques] + [np.nan], dtype=object)
            numbers = pd.to_numeric(labels, errors="coerce").to_numpy(dtype=np.float64)
            text = pd.util.hash_array(labels.map(str).to_numpy(dtype=object))
            bits = np.where(np.isnan(numbers) & labels.notna(), text, _number_bits(numbers))[codes]
        hashes = pd.util.hash_array(hashes + bits)
    return hashes


def _number_bits(values: NDArray[np.float64]) -> Hashes:
    # Single precision survives a round trip through a text file.
    single = np.nan_to_num(values, nan=-1.2345e30).clip(-3e38, 3e38).astype(np.float32) + 0
    return single.view(np.uint32).astype(np.uint64)


@plain
class Fingerprints(Plain):
    """The leading `bits` of the training rows' hashes, and the columns that they cover."""

    history: tuple[str, ...]
    results: tuple[str, ...]
    id: str | None
    hashes: Hashes
    bits: int = 64

    def coarsened(self) -> "Fingerprints":
        """So few bits that one row in 64 matches by chance, and no row can be worked out."""
        bits = min(self.bits, self.hashes.shape[1].bit_length() + 6)
        hashes = np.sort(self.hashes >> np.uint64(self.bits - bits), axis=1)
        return Fingerprints(self.history, self.results, self.id, hashes, bits)

    def recognise(self, frame: pd.DataFrame) -> Literal["taught", "unsure", "new"]:
        """Whether the table holds training rows, allowing for rows that are alike by chance."""
        from scipy.special import bdtrc

        columns = set(frame.columns)
        table = Table(frame, self.id if self.id in columns else None)
        if not columns.issuperset(self.history):
            return "unsure"
        seen = hash_rows(table, self.history, columns.intersection(self.results))
        seen >>= np.uint64(64 - self.bits)
        if np.array_equal(seen[0], self.hashes[0]):
            return "taught"
        comparable = [True, table.id is not None, columns.issuperset(self.results)]
        matches, chances = [], []
        for held, new in zip(self.hashes[comparable], seen[comparable], strict=True):
            counts = np.unique(held, return_counts=True)[1]
            # Good-Turing: a new row repeats a training row as often as those repeat each other.
            repeats = 1 - (counts == 1).sum() / len(held)
            chances.append(max(repeats, len(counts) / 2.0**self.bits))
            matches.append(int(np.isin(new, held).sum()))
            ceiling = min(1, chances[-1] + 3 * np.sqrt(2 * repeats / len(held)))
            if matches[-1] and bdtrc(matches[-1] - 1, len(table), ceiling) < 1e-4:
                return "taught"
        if self.bits < 64:
            return "unsure" if min(chances) > 0.2 else "new"
        # A match that chance could explain is still a match, unless a finer hash rules it out.
        return "unsure" if min(matches) else "new"
