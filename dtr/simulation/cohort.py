"""A scenario written once, as the course of a cohort: it serves both to draw and to value."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from dtr.data.study import Study
from dtr.errors import SettingError, listing
from dtr.interfaces.policy import Policy
from dtr.interfaces.scenario import Scenario, check_count
from dtr.numerics.arrays import Bools, Floats, Ints

POPULATION = 2**14
_BLOCK = 64


class Cohort(ABC):
    """Simulated patients. `cohort[name] = values` records a column; a policy sees those so far.

    observed: true in a drawn study, and false in the population on which a policy is valued.
    """

    observed: ClassVar[bool]

    def __init__(self, n: int) -> None:
        self.n = n
        self.columns: dict[str, NDArray[Any]] = {}

    def __setitem__(self, name: str, values: NDArray[Any]) -> None:
        self.columns[name] = values

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.columns, copy=False)

    @abstractmethod
    def uniform(self) -> Floats:
        """A new U(0, 1) number for each patient."""

    @abstractmethod
    def normal(self) -> Floats:
        """A new N(0, 1) number for each patient."""

    def noise(self) -> Floats:
        """N(0, 1) noise that nothing later depends on, so the population can do without it."""
        return self.normal() if self.observed else np.zeros(self.n)

    def choice(self, odds: ArrayLike) -> Ints:
        """A position for each patient, drawn in proportion to `odds`: one row, or one each."""
        ends = np.cumsum(np.atleast_2d(odds), axis=1)
        drawn: Ints = (self.uniform()[:, None] * ends[:, -1:] >= ends[:, :-1]).sum(axis=1)
        return drawn

    def treat(
        self,
        stage: str,
        options: Sequence[int],
        odds: ArrayLike | None = None,
        among: Bools | None = None,
    ) -> NDArray[Any]:
        """Record and return a treatment: by `odds` (equal by default), or as the policy says.

        It is NaN for those who are not `among` the patients who face the decision.
        """
        among = np.ones(self.n, dtype=bool) if among is None else among
        given = self._assign(stage, options, np.ones(len(options)) if odds is None else odds, among)
        self[stage] = given.astype(np.int64) if among.all() else np.where(among, given, np.nan)
        return self[stage]

    @abstractmethod
    def _assign(
        self, stage: str, options: Sequence[int], odds: ArrayLike, among: Bools
    ) -> NDArray[Any]: ...


class _Sample(Cohort):
    observed = True

    def __init__(self, n: int, seed: int) -> None:
        super().__init__(n)
        # A stream of its own: a method given the same seed must not deal folds by the covariates.
        self.random = np.random.default_rng([seed, 1, 1, 2, 3, 5, 8])

    def uniform(self) -> Floats:
        return self.random.random(self.n)

    def normal(self) -> Floats:
        return self.random.standard_normal(self.n)

    def _assign(
        self, stage: str, options: Sequence[int], odds: ArrayLike, among: Bools
    ) -> NDArray[Any]:
        return np.asarray(options)[self.choice(odds)]


class _Population(Cohort):
    """The same quasi-random patients every time, so values differ only as the policies do."""

    observed = False

    def __init__(self, policy: Policy) -> None:
        super().__init__(POPULATION)
        self.policy, self.drawn = policy, 0

    def uniform(self) -> Floats:
        return self._next()[0]

    def normal(self) -> Floats:
        return self._next()[1]

    def _next(self) -> tuple[Floats, Floats]:
        block, row = divmod(self.drawn, _BLOCK)
        self.drawn += 1
        uniform, normal = _points(block)
        return uniform[row], normal[row]

    def _assign(
        self, stage: str, options: Sequence[int], odds: ArrayLike, among: Bools
    ) -> NDArray[Any]:
        recommended = self.policy.recommend(self.frame(), stage)
        given = pd.to_numeric(recommended, errors="coerce").to_numpy(np.float64, na_value=np.nan)
        wrong = among & ~np.isin(given, options)
        if wrong.any():
            raise SettingError(
                f"At stage {stage!r} the policy gives {listing(recommended[wrong].unique(), 3)}. "
                f"The scenario's options there are {listing(options)}."
            )
        return given


@cache
def _points(block: int) -> tuple[Floats, Floats]:
    """Scrambled Sobol' points, as uniforms and as normals. Shuffling makes blocks independent."""
    from scipy.special import ndtri
    from scipy.stats.qmc import Sobol

    random = np.random.default_rng(block)
    # The points lie on a grid that includes 0, so they are moved to the middles of its cells.
    points = random.permutation(Sobol(_BLOCK, seed=random).random(POPULATION)) + 2.0**-31
    uniform = np.ascontiguousarray(points.T)
    normal = ndtri(uniform)
    uniform.flags.writeable = normal.flags.writeable = False
    return uniform, normal


class CohortScenario(Scenario, ABC):
    """A scenario that gives only the `course` of its patients and how to `describe` their table."""

    @abstractmethod
    def course(self, cohort: Cohort) -> Floats:
        """Record the columns in time order, and return each patient's value, or its mean."""

    @abstractmethod
    def describe(self, frame: pd.DataFrame) -> Study:
        """The study of the recorded columns."""

    def table(self, n: int, seed: int = 0) -> pd.DataFrame:
        """The recorded columns of the study that `draw` gives."""
        check_count("n", n, 1)
        check_count("seed", seed, 0)
        cohort = _Sample(n, seed)
        self.course(cohort)
        return cohort.frame()

    def draw(self, n: int, seed: int = 0) -> Study:
        return self.describe(self.table(n, seed))

    def value(self, policy: Policy) -> float:
        return float(self.course(_Population(policy)).mean())
