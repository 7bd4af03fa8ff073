"""The search among linear rules, by the cross-entropy method."""

import numpy as np

from dtr.extend import Encoder, Floats, Ints, LinearRule, Rule, gram, margins
from dtr_value_search.values import StageGains, Values, ranked

_ELITE = 0.15
_FIRST_STEP, _LAST_STEP = 0.7, 0.05


class _Stage:
    """Coefficients are candidates × dimensions × columns, of length one for each candidate."""

    def __init__(self, gains: StageGains, rng: np.random.Generator) -> None:
        data = gains.data
        self.encoder = Encoder.fit(data.rule_features, data.weights)
        self.design = self.encoder.matrix(data.rule_features, intercept=True)
        self.vertices, self.open = margins.simplex(data.n_options), data.supported
        width = self.design.shape[1]
        # Random steps are drawn through the patients, so the order of the columns is immaterial.
        sample = self.design[rng.permutation(len(data))[: 1000 + 20 * width]]
        mixed = sample.T @ rng.standard_normal((len(sample), width))
        left, lengths, right = np.linalg.svd(mixed)
        spanned = lengths > 1e-7 * lengths[0]
        self.axes = (left[:, spanned] @ right[spanned]).T
        contrasts = margins.centred(gains.advantages, self.open) @ self.vertices
        ridge = np.diag([0.0, *np.full(width - 1, 5.0 * width * data.weights.mean())])
        products = gram(self.design, data.weights) + ridge
        self.centre = _unit(np.linalg.solve(products, self.design.T @ contrasts).T)

    def draw(self, count: int, step: float, rng: np.random.Generator) -> Floats:
        """The centre itself, and candidates about `step` away from it."""
        noise = rng.standard_normal((count, *self.centre.shape)) @ self.axes
        noise[0] = 0
        return _unit(self.centre + step * noise / np.sqrt(self.centre.size))

    def decisions(self, coefficients: Floats) -> Ints:
        """Candidates × patients."""
        if len(self.vertices) == 2:
            second = coefficients[:, 0] * self.vertices[1] @ self.design.T > 0
            return np.array((second | ~self.open[:, 0]) & self.open[:, 1], np.intp)
        scores = self.vertices @ coefficients @ self.design.T
        chosen: Ints = np.where(self.open.T, scores, -np.inf).argmax(axis=1)
        return chosen

    def rule(self, coefficients: Floats) -> Rule:
        lines = (self.vertices @ coefficients).T
        return LinearRule.of(self.encoder, lines[0], lines[1:])


def search_linear(values: Values, population: int, generations: int, seed: int) -> list[Rule]:
    """The best regime met while a shrinking cloud of candidates follows its best members.

    The cloud starts at a ridge regression of each stage's scores.
    """
    rng = np.random.default_rng(seed)
    stages = [_Stage(gains, rng) for gains in values.stages]
    width = max(len(stage.vertices) for stage in stages)
    record, best = -np.inf, [stage.centre for stage in stages]
    for step in np.geomspace(_FIRST_STEP, _LAST_STEP, generations):
        drawn = [stage.draw(population, step, rng) for stage in stages]
        pairs = list(zip(stages, drawn, strict=True))
        merits = np.concatenate(
            [
                values.merit([stage.decisions(candidates[block]) for stage, candidates in pairs])
                for block in values.blocks(population, width)
            ]
        )
        elite = ranked(merits)[: int(np.ceil(_ELITE * population))]
        if merits[elite[0]] > record + 1e-12:
            record, best = merits[elite[0]], [candidates[elite[0]] for candidates in drawn]
        for stage, candidates in pairs:
            stage.centre = _unit(candidates[elite].mean(axis=0))
    return [stage.rule(coefficients) for stage, coefficients in zip(stages, best, strict=True)]


def _unit(coefficients: Floats) -> Floats:
    lengths = np.sqrt((coefficients**2).sum(axis=(-2, -1), keepdims=True))
    scaled: Floats = coefficients / np.maximum(lengths, 1e-300)
    return scaled
