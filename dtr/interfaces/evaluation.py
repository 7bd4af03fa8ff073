"""Evaluators, which estimate a policy's value, and metrics, which add columns beside it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from dtr.data.study import Study
from dtr.interfaces.settings import Part
from dtr.numerics.arrays import Bools, Floats, Ints
from dtr.plain import plain


@plain
class Contributions:
    """Each patient's part in a value, larger being better.

    The estimate is the mean of `values`, weighted by `mass` times the sampling weights.
    correction: what fitting the nuisance models adds to each patient's weighted contribution.
    weights: the inverse probability of following the policy to the end; 0 for those who did not.
    clipped: whose weight rests on a probability that was clipped.
    """

    values: Floats
    mass: Floats
    correction: Floats
    weights: Floats
    clipped: Bools


class Scorer(ABC):
    """An evaluator bound to a study. It keeps what all policies share."""

    notes: Sequence[str] = ()

    @abstractmethod
    def score(self, decisions: Sequence[Ints]) -> Contributions:
        """`decisions[k]` holds an open option for each patient in `study.decisions[k]`."""


class Evaluator(Part, ABC):
    @abstractmethod
    def prepare(self, study: Study, seed: int, held_out: Bools | None = None) -> Scorer:
        """If `held_out` is given, only those patients' values are read; the policies to be scored
        were learnt from the others. A correction may still fall on anyone."""


class Metric(Part, ABC):
    """Another measure of a policy, shown in comparisons and simulations."""

    needs_optimum: ClassVar[bool] = False
    """Whether it needs each patient's truly best option, which only a simulation knows."""

    def applies(self, study: Study) -> bool:
        return True

    @abstractmethod
    def measure(
        self,
        study: Study,
        decisions: Sequence[Ints],
        propensities: Sequence[Floats],
        optimum: Sequence[Ints] | None,
    ) -> float:
        """On the outcome's own scale, for patients who did not teach the policy and were not lost.

        Each sequence has an entry for each of `study.decisions`.
        """
