"""Nuisance models, and the contrast estimators that turn them into scores."""

from abc import ABC, abstractmethod
from typing import ClassVar

from dtr.data.features import Features
from dtr.data.stage_data import StageData
from dtr.interfaces.settings import Part
from dtr.numerics.arrays import Bools, Floats, Ints
from dtr.plain import Plain


class FittedPropensity(ABC):
    @abstractmethod
    def predict(self, features: Features, open: Bools) -> Floats:
        """Patients × options; each row sums to 1 over its open options."""

    def design(self, features: Features) -> Floats | None:
        """A logistic model's matrix, which lets intervals account for its having been fitted."""
        return None


class PropensityModel(Part, ABC):
    """The chance of each option given the history. Dropout is modelled by the same parts."""

    parametric: ClassVar[bool] = False
    """Whether it is rigid enough to be used on the rows that it was fitted to."""

    @abstractmethod
    def fit(self, data: StageData, seed: int = 0) -> FittedPropensity: ...


class FittedOutcome(Plain, ABC):
    @property
    @abstractmethod
    def uses(self) -> tuple[int, ...]:
        """The history columns that predictions depend on."""

    @abstractmethod
    def predict(self, features: Features) -> Floats:
        """Patients × options: the expected outcome under each option."""

    def design(self, features: Features, options: Ints) -> Floats | None:
        """A least-squares model's matrix when each patient gets the given option; as above."""
        return None


class OutcomeModel(Part, ABC):
    """The mean outcome given the history and the option. `data` may have a single option."""

    parametric: ClassVar[bool] = False
    """Whether it is rigid enough to be used on the rows that it was fitted to."""

    @abstractmethod
    def fit(self, data: StageData, outcome: Floats, seed: int = 0) -> FittedOutcome: ...


class ContrastEstimator(Part, ABC):
    """Combines outcomes, propensities and fitted outcomes into patients × options scores."""

    uses_outcome_model: ClassVar[bool] = True
    """If false, `fitted` is just the mean outcome."""

    @abstractmethod
    def scores(
        self, data: StageData, outcome: Floats, propensities: Floats, fitted: Floats
    ) -> Floats: ...
