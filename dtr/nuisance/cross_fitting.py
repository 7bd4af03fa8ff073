"""Out-of-fold predictions of every nuisance model, on folds that all stages share."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from dtr.data.features import Column
from dtr.data.stage_data import Checkpoint, StageData
from dtr.data.study import Study
from dtr.data.support import rarity
from dtr.errors import DataError
from dtr.interfaces.models import FittedOutcome, FittedPropensity, OutcomeModel
from dtr.nuisance.auto_outcome import AutoOutcome
from dtr.nuisance.censoring import uncensored
from dtr.nuisance.settings import NuisanceSettings
from dtr.numerics.arrays import Bools, Floats, Ints, pick


class Nuisance:
    """A study's nuisance predictions, each computed once.

    `folds` numbers each patient's fold. With `held_out`, the models learn from the other patients
    and predict for everyone. With neither, they are fitted in sample.
    """

    def __init__(
        self,
        study: Study,
        settings: NuisanceSettings,
        seed: int,
        folds: Ints | None = None,
        held_out: Bools | None = None,
    ) -> None:
        settings.check_stages(study.schema.names)
        self.study, self.seed, self.folds, self.held_out = study, seed, folds, held_out
        self.settings = [settings.at_stage(name) for name in study.schema.names]
        self.clipped = np.zeros(len(study), dtype=bool)
        # The latest fit of each stage's and checkpoint's model; the only one when in sample.
        self.chance_fits: dict[int | Checkpoint, FittedPropensity] = {}
        self.outcome_fits: dict[int | Checkpoint, FittedOutcome] = {}
        self._chances: dict[object, Floats] = {}
        self._fitted: dict[object, tuple[Floats, Floats]] = {}

    def floor(self, n_options: int) -> float:
        clip = self.settings[0].clip
        return rarity(n_options) if clip is None else clip

    def raw_propensities(self, k: int) -> Floats:
        """Declared or estimated probabilities of each option at stage k."""
        data, model = self.study.decisions[k], self.settings[k].propensity_model
        if data.known is not None:
            return data.known

        def predict(train: Bools, test: Bools) -> Floats:
            fitted = self.chance_fits[k] = model.fit(data.take(train), self.seed)
            return fitted.predict(data.take(test).features, data.open[test])

        if k not in self._chances:
            self._chances[k] = self._predicted(data, predict, data.n_options)
        return self._chances[k]

    def propensities(self, k: int) -> Floats:
        """The same, raised to the floor; `clipped` records whose weight that changes."""
        data, raw = self.study.decisions[k], self.raw_propensities(k)
        floor = max(self.floor(data.n_options), 1e-12)
        self.clipped[data.rows[pick(raw, data.received) < floor]] = True
        return np.maximum(raw, floor)

    def outcomes(self, k: int, target: Floats) -> Floats:
        """The fitted mean of `target` under each option at stage k."""
        data = self.study.decisions[k]
        return self._regression(self.settings[k].outcome_model, data, target, k)

    def staying(self, k: int, point: Checkpoint) -> Floats:
        """Each patient's chance of passing a checkpoint that comes before decision k."""
        model = self.settings[max(k - 1, 0)].dropout_model

        def predict(train: Bools, test: Bools) -> Floats:
            if point.stayed[train].all():
                return np.ones((test.sum(), 1))
            if point.duration is not None:
                return uncensored(model, point.take(train), point.take(test), self.seed)[:, None]
            fitted = self.chance_fits[point] = model.fit(point.data.take(train), self.seed)
            return fitted.predict(point.data.take(test).features, point.data.open[test])[:, 1:]

        if point not in self._chances:
            chance, floor = self._predicted(point.data, predict, 1)[:, 0], max(self.floor(2), 1e-12)
            self.clipped[point.data.rows[point.stayed & (chance < floor)]] = True
            self._chances[point] = np.maximum(chance, floor)
        return self._chances[point]

    def expected(self, k: int, point: Checkpoint, target: Floats) -> Floats:
        """The fitted mean of `target` for everyone at a checkpoint, from those who stayed."""
        # Before the first decision, a formula for it would name a treatment not yet given.
        model = self.settings[k - 1].outcome_model if k else AutoOutcome()
        # Longer spells are censored more, so those who stayed are not a fair sample unweighted.
        weights = point.data.weights / (1 if point.duration is None else self.staying(k, point))
        single = np.zeros(len(point.data), dtype=np.intp)
        data = StageData.of(_ONE_OPTION, point.data.rows, point.data.features, single, weights)
        return self._regression(model, data, target, point, point.stayed)[:, 0]

    def notes(self) -> list[str]:
        count = int(self.clipped.sum())
        return [clipping_note(count)] if count else []

    def _regression(
        self,
        model: OutcomeModel,
        data: StageData,
        target: Floats,
        key: int | Checkpoint,
        usable: Bools | None = None,
    ) -> Floats:
        def predict(train: Bools, test: Bools) -> Floats:
            fitted = self.outcome_fits[key] = model.fit(data.take(train), target[train], self.seed)
            return fitted.predict(data.take(test).features)

        # Policies that agree from here on ask for the same regression.
        last = self._fitted.get(key)
        if last is None or not np.array_equal(last[0], target, equal_nan=True):
            last = self._fitted[key] = (
                target,
                self._predicted(data, predict, data.n_options, usable),
            )
        return last[1]

    def _predicted(
        self,
        data: StageData,
        predict: Callable[[Bools, Bools], Floats],
        width: int,
        usable: Bools | None = None,
    ) -> Floats:
        predicted = np.empty((len(data), width))
        usable = np.ones(len(data), dtype=bool) if usable is None else usable
        if len(data) and not usable.any():
            raise DataError(
                "Every patient was lost at one point of follow-up, so nothing stands in for them. "
                "Shorten the horizon, or drop the later stages."
            )
        for train, test in self._splits(data):
            if test.any():
                # A stage whose patients all share one fold can only be fitted in sample.
                predicted[test] = predict(
                    train & usable if (train & usable).any() else usable, test
                )
        return predicted

    def _splits(self, data: StageData) -> Iterator[tuple[Bools, Bools]]:
        everyone = np.ones(len(data), dtype=bool)
        if self.held_out is not None:
            yield ~self.held_out[data.rows], everyone
        elif self.folds is None:
            yield everyone, everyone
        else:
            folds = self.folds[data.rows]
            yield from ((folds != fold, folds == fold) for fold in range(self.folds.max() + 1))


_ONE_OPTION = Column.of("stayed", [True])


def clipping_note(count: int) -> str:
    return (
        f"A small probability was clipped for {count:,} patient{'s' * (count != 1)}, to limit "
        "their weight. `clip` sets the floor."
    )


def completers(
    study: Study,
    dropout_model: Any = "auto",
    seed: int = 0,
    folds: int = 5,
    clip: float | None = None,
) -> Study:
    """The patients who were followed to the end, weighted to stand for those who were lost.

    This is how a method that needs every patient's value gets dropout and censoring.
    """
    if not study.has_dropout:
        return study
    settings = NuisanceSettings(dropout_model=dropout_model, folds=folds, clip=clip)
    rigid = all(settings.at_stage(name).dropout_model.parametric for name in study.schema.names)
    nuisance = Nuisance(
        study, settings, seed, None if rigid or folds == 1 else study.folds(folds, seed)
    )
    weights = study.weights.copy()
    for k, points in enumerate(study.checkpoints):
        for point in points:
            weights[point.data.rows] /= nuisance.staying(k, point)
    complete = ~np.isnan(study.final)
    weighted = study.take(complete, weights[complete])
    weighted.notes += tuple(nuisance.notes())
    return weighted
