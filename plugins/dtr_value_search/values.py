"""The estimated value of a regime, arranged so that whole populations are scored at once."""

from collections.abc import Sequence

import attrs
import numpy as np

from dtr.extend import Floats, Ints, Nuisance, StageData, aipw, best_open, pick, walk_back

BLOCK = 1_000_000
"""The most candidates × patients that are held at a time."""

# Of two regimes with one value, the one that would serve the patients it never reaches better wins.
_TIE_BREAK = 1e-6


@attrs.frozen(eq=False)
class StageGains:
    """What each option adds to the value at one stage.

    advantages: patients × options, the score less the patient's fitted value, with their weight.
    inverse: 1 / Π π over the earlier stages: what a patient who has followed so far stands for.
    """

    data: StageData
    advantages: Floats
    inverse: Floats


@attrs.frozen(eq=False)
class Values:
    """value = base + Σ_k Σ_i 1{i followed the regime before k} inverse_ki advantages_ki(d_k).

    This is the AIPW recursion unrolled. It is linear in each stage's decisions because, as in
    Zhang and others (2013), the outcome models are fitted once, by Q-learning. The advantages are
    in units of `unit`, so that no tolerance depends on the outcome's.
    """

    stages: tuple[StageGains, ...]
    patients: int
    base: float
    unit: float

    @classmethod
    def fit(cls, nuisance: Nuisance, estimator: str) -> "Values":
        study, advantages = nuisance.study, {}

        def step(k: int, value: Floats, target: Floats) -> tuple[Floats, Floats]:
            data = study.decisions[k]
            if estimator == "aipw":
                fitted = nuisance.outcomes(k, target)
            else:
                level = np.average(target, weights=data.weights) if estimator == "ipw" else 0.0
                fitted = np.full(data.open.shape, level)
            best = pick(fitted, best_open(fitted, data.supported))
            gains = aipw(data.received, value, nuisance.propensities(k), fitted) - best[:, None]
            # What rounding leaves of a constant outcome must not steer the search.
            advantages[k] = np.where(np.abs(gains) > 1e-12 * np.abs(best[:, None]), gains, 0.0)
            return best, best

        base = float(np.average(walk_back(nuisance, step)[0], weights=study.weights))
        weights, inverse = study.weights / study.weights.sum(), np.ones(len(study))
        inverses = []
        for k, data in enumerate(study.decisions):
            for point in study.checkpoints[k]:
                weights[point.data.rows] /= nuisance.staying(k, point)
            advantages[k] *= weights[data.rows, None] * data.supported
            inverses.append(inverse[data.rows])
            inverse[data.rows] /= pick(nuisance.propensities(k), data.received)
        unit = sum(float(np.abs(table).sum()) for table in advantages.values()) or 1.0
        stages = [
            StageGains(data, advantages[k] / unit, inverses[k])
            for k, data in enumerate(study.decisions)
        ]
        return cls(tuple(stages), len(study), base, unit)

    def estimate(self, decisions: Sequence[Ints]) -> Floats:
        """The value of each candidate; `decisions` holds candidates × patients for each stage."""
        return self.base + self.unit * self._total(decisions, 0.0)

    def merit(self, decisions: Sequence[Ints]) -> Floats:
        """What searches maximise: `estimate` on a scale near one, with ties broken."""
        return self._total(decisions, _TIE_BREAK)

    def gains(self, k: int, decisions: Sequence[Ints]) -> Floats:
        """Options × candidates × patients: `merit`'s terms in stage k, the others held fixed."""
        stage, count = self.stages[k], len(decisions[0])
        following, later = np.ones((count, self.patients), bool), np.zeros((count, self.patients))
        for j, (other, chosen) in enumerate(zip(self.stages, decisions, strict=True)):
            rows = self._rows(other)
            if j == k:
                reach = following[:, rows] * stage.inverse + _TIE_BREAK
                continue
            if j > k:
                later[:, rows] += following[:, rows] * other.inverse * _picked(other, chosen)
            following[:, rows] &= chosen == other.data.received
        received = np.arange(stage.data.n_options)[:, None, None] == stage.data.received
        gains: Floats = reach * stage.advantages.T[:, None] + received * later[:, self._rows(stage)]
        return gains

    def blocks(self, candidates: int, width: int = 1) -> list[slice]:
        """Slices of a population whose `width` numbers for each patient fit in memory."""
        step = max(BLOCK // (self.patients * width), 1)
        return [slice(start, start + step) for start in range(0, candidates, step)]

    def _total(self, decisions: Sequence[Ints], floor: float) -> Floats:
        total = np.zeros(len(decisions[0]))
        following = np.ones((len(total), self.patients), bool)
        for stage, chosen in zip(self.stages, decisions, strict=True):
            rows, earned = self._rows(stage), _picked(stage, chosen)
            total += (earned * following[:, rows]) @ stage.inverse + floor * earned.sum(axis=1)
            following[:, rows] &= chosen == stage.data.received
        return total

    def _rows(self, stage: StageGains) -> Ints | slice:
        return slice(None) if len(stage.data) == self.patients else stage.data.rows


def _picked(stage: StageGains, chosen: Ints) -> Floats:
    table = stage.advantages
    return table.ravel().take(chosen + np.arange(0, table.size, table.shape[1]))


def ranked(merits: Floats) -> Ints:
    """Positions from best to worst; rounding error does not reorder equals."""
    return np.argsort(-merits.round(12), kind="stable")
