"""Linear scores in the user's own units, short enough to print and apply by hand."""

from collections.abc import Sequence

import attrs
import numpy as np

from dtr.data.encoding import Encoder, Term
from dtr.data.features import Column, Features
from dtr.numerics.arrays import Floats
from dtr.plain import Plain, plain


@plain
class LinearForm(Plain):
    """intercept + terms × slopes, with one column of slopes for each score."""

    terms: tuple[Term, ...]
    intercept: Floats
    slopes: Floats

    @classmethod
    def of(
        cls, encoder: Encoder, intercept: Floats, slopes: Floats, precision: float = 1e-6
    ) -> "LinearForm":
        """From coefficients on the encoder's matrix.

        Each number is rounded so that it moves a score by about `precision` of its spread. What is
        printed is then the form itself, not an approximation of it.
        """
        spread = max(np.abs(slopes).max(initial=0), np.abs(intercept).max())
        step = precision * (np.abs(slopes).max(initial=0) or spread) + 1e-12 * spread or 1.0
        raw = _rounded(slopes / encoder.scale[:, None], step / encoder.scale[:, None])
        fills = _rounded(encoder.centre, precision * encoder.scale)
        terms = tuple(
            attrs.evolve(term, value=float(fill)) if term.kind == "number" else term
            for term, fill, row in zip(encoder.terms, fills, raw, strict=True)
            if row.any()
        )
        constant = _rounded(intercept - encoder.centre @ raw, np.array(step))
        return cls(terms, constant, raw[raw.any(axis=1)])

    @property
    def uses(self) -> tuple[int, ...]:
        return tuple(sorted({term.column for term in self.terms}))

    def scores(self, features: Features) -> Floats:
        matrix = np.empty((len(self.terms), len(features)))
        for row, term in zip(matrix, self.terms, strict=True):
            row[:] = term.read(features)
        return (self.slopes.T @ matrix + self.intercept[:, None]).T

    def formula(self, score: int, columns: Sequence[Column]) -> str:
        parts = [f"{self.intercept[score] + 0.0:.15g}"]
        for term, slope in zip(self.terms, self.slopes[:, score], strict=True):
            if slope:
                parts.append(f"{'+' if slope > 0 else '-'} {abs(slope):.15g}×{term.name(columns)}")
        return " ".join(parts)

    def blanks(self, columns: Sequence[Column]) -> str:
        """What each blank number counts as; empty if no number is used."""
        fills = [f"{t.name(columns)} {t.value:.15g}" for t in self.terms if t.kind == "number"]
        return "a blank counts as: " + ", ".join(fills) if fills else ""


def _rounded(values: Floats, step: Floats) -> Floats:
    places = np.broadcast_to(np.ceil(-np.log10(step)), values.shape).astype(int)
    flat = [
        round(v, p) for v, p in zip(values.ravel().tolist(), places.ravel().tolist(), strict=True)
    ]
    return np.array(flat, dtype=np.float64).reshape(values.shape)
