"""The default outcome model."""

from collections.abc import Iterator

import numpy as np
from attrs import evolve

from dtr.data.encoding import Encoder
from dtr.data.features import Features
from dtr.data.stage_data import StageData
from dtr.interfaces.models import FittedOutcome, OutcomeModel
from dtr.interfaces.settings import configuration
from dtr.numerics.arrays import BLOCK, Floats, Ints
from dtr.numerics.effects import Moments, effective_weights, option_codes
from dtr.plain import Plain, plain

_MOST_PAIRS = 8
# Terms that may be shrunk together, besides the linear main effects. Time grows with its cube.
_ROOM = 100


@plain
class Curves(Plain):
    """A constant, the encoder's terms, a bowl and an S in each of `curved`, and a few products."""

    encoder: Encoder
    reach: Floats
    curved: Ints
    pairs: Ints

    @property
    def kinds(self) -> Ints:
        counts = [1, len(self.encoder.terms), len(self.curved), len(self.curved), len(self.pairs)]
        return np.repeat(np.arange(5), counts)

    def blocks(self, features: Features) -> Iterator[Floats]:
        for start in range(0, max(len(features), 1), BLOCK):
            lines = self.encoder.matrix(features.take(slice(start, start + BLOCK)), True).T
            lines[1:].clip(-self.reach[:, None], self.reach[:, None], out=lines[1:])
            # Only straight lines run on past the bulk of the data.
            bounded = lines[1:].clip(-3.5, 3.5)
            x, (first, second) = bounded[self.curved], bounded[self.pairs.T]
            shapes = [(x * x - 1) / 1.4, 3 * (np.tanh(2 * x) - 0.73 * x), first * second]
            yield np.vstack([lines, *shapes]).T


@plain
class CurvedFit(FittedOutcome):
    """`coefficients` is basis functions × options."""

    curves: Curves
    coefficients: Floats

    @property
    def uses(self) -> tuple[int, ...]:
        curves = self.curves
        terms = np.arange(len(curves.encoder.terms))
        singles = np.concatenate([terms, curves.curved, curves.curved])
        sources = np.vstack([np.column_stack([singles, singles]), curves.pairs])
        used = sources[self.coefficients[1:].any(axis=1)].ravel()
        return tuple(sorted({curves.encoder.terms[j].column for j in used}))

    def predict(self, features: Features) -> Floats:
        return np.vstack([block @ self.coefficients for block in self.curves.blocks(features)])


def stage_codes(data: StageData) -> tuple[Floats, Ints]:
    """`option_codes`, with an effect for each branch of the stage's hierarchy."""
    if data.hierarchy is None:
        return option_codes(data.n_options)
    under = data.hierarchy.membership(data.treatment.labels)
    sizes = under.sum(axis=1)
    return option_codes(data.n_options, 1.0 * under[(sizes > 1) & (sizes < data.n_options)])


@configuration
class AutoOutcome(OutcomeModel):
    """Sparse additive regression: the options share a main effect, and differ by the evidence.

    The terms are lines, two curves in each number, and the products of two columns that the
    residuals call for, each shared or one option's own. Terms that stand out are hardly shrunk.
    The others are shrunk kind by kind, with ridge penalties that maximise the marginal likelihood.
    """

    name = "auto"

    def fit(self, data: StageData, outcome: Floats, seed: int = 0) -> CurvedFit:
        encoder, weights = Encoder.fit(data.features, data.weights), effective_weights(data.weights)
        numbers = [j for j, term in enumerate(encoder.terms) if term.kind == "number"]
        curved = [j for j in numbers if _has_middle(data.features, encoder.terms[j].column)]
        reach = encoder.reach(data.features)
        curves = Curves(encoder, reach, np.array(curved, np.intp), np.zeros((0, 2), np.intp))
        fitted = _fit(curves, data, outcome, weights)
        pairs = _telling_pairs(fitted, data, outcome, weights)
        return _fit(evolve(curves, pairs=pairs), data, outcome, weights) if len(pairs) else fitted


def _has_middle(features: Features, column: int) -> bool:
    """Whether a column takes over two values, without which it cannot curve."""
    cells = features.values[:, column]
    return bool(((cells > np.fmin.reduce(cells)) & (cells < np.fmax.reduce(cells))).any())


def _fit(curves: Curves, data: StageData, outcome: Floats, weights: Floats) -> CurvedFit:
    level, (codes, layers) = np.average(outcome, weights=weights), stage_codes(data)
    blocks = curves.blocks(data.features)
    moments = Moments.of(blocks, outcome - level, data.received, weights, data.n_options)
    families = 3 * curves.kinds + layers[:, None]
    coefficients = moments.fit(codes, families, len(curves.encoder.terms) + _ROOM)
    coefficients[0] += level
    return CurvedFit(curves, coefficients)


def _telling_pairs(fitted: CurvedFit, data: StageData, outcome: Floats, weights: Floats) -> Ints:
    """The pairs of terms whose product explains more of the residuals than chance would."""
    size, start = len(fitted.curves.encoder.terms), 0
    scores, variances = np.zeros((2, size, size))
    for block in fitted.curves.blocks(data.features):
        rows, start = slice(start, start + len(block)), start + len(block)
        own = (block @ fitted.coefficients)[np.arange(len(block)), data.received[rows]]
        lines = block[:, 1 : size + 1]
        weighted = lines.T * (weights[rows] * (outcome[rows] - own))
        scores += weighted @ lines
        variances += weighted**2 @ lines**2
    rounding = 1e-12 * weights @ (outcome - outcome.mean()) ** 2 + 1e-300
    evidence = np.triu(scores**2 / (variances + rounding), 1).ravel()
    found = np.flatnonzero(evidence > 2 * np.log(size * size / 2 + 1) + 2)
    return np.column_stack(np.divmod(found[np.argsort(-evidence[found])[:_MOST_PAIRS]], size or 1))
