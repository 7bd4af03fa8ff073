"""Simulation models with a known truth."""

from abc import ABC, abstractmethod

from dtr.data.study import Study
from dtr.interfaces.policy import Policy
from dtr.interfaces.settings import Part


class Scenario(Part, ABC):
    """Draws studies, and knows any policy's true value."""

    @abstractmethod
    def draw(self, n: int, seed: int = 0) -> Study: ...

    @abstractmethod
    def value(self, policy: Policy) -> float:
        """The mean outcome if everyone followed the policy."""
