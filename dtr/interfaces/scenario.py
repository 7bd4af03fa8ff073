"""Simulation models with a known truth."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from numbers import Integral

from dtr.data.study import Study
from dtr.errors import SettingError
from dtr.interfaces.policy import Policy
from dtr.interfaces.settings import Part
from dtr.numerics.arrays import Ints


class Scenario(Part, ABC):
    """Draws studies, and knows any policy's true value."""

    @abstractmethod
    def draw(self, n: int, seed: int = 0) -> Study:
        """A study of `n` patients; the same seed gives the same study."""

    @abstractmethod
    def value(self, policy: Policy) -> float:
        """The mean outcome, on its own scale, if everyone followed the policy and none was lost."""

    @property
    def optimal_policy(self) -> Policy | None:
        """The best policy that reads only the history, where it is known."""
        return None

    @property
    def optimum(self) -> float | None:
        """The value of the optimal policy."""
        policy = self.optimal_policy
        return None if policy is None else self.value(policy)

    def best_options(self, study: Study) -> Sequence[Ints] | None:
        """Each patient's truly best option at each of a drawn study's `decisions`, for metrics."""
        policy = self.optimal_policy
        stages = range(len(study.decisions))
        return None if policy is None else [policy.decide(study, k) for k in stages]


def check_count(name: str, number: object, least: int) -> None:
    if not isinstance(number, Integral) or int(number) < least:
        raise SettingError(f"`{name}` is a whole number from {least} up, not {number!r}.")
