"""Methods that solve linear estimating equations, last stage first."""

from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from dtr.blips.assignment import Assignment
from dtr.blips.equations import Equations, Estimator
from dtr.blips.layout import Layout
from dtr.blips.rule import BlipRule
from dtr.data.stage_data import StageData
from dtr.data.study import Study
from dtr.errors import DataError
from dtr.interfaces.method import LearntPolicy, Method
from dtr.interfaces.models import PropensityModel
from dtr.interfaces.rule import Rule
from dtr.interfaces.settings import configuration, setting
from dtr.nuisance.cross_fitting import completers
from dtr.nuisance.specs import as_propensity_model
from dtr.numerics.arrays import Floats
from dtr.plain import plain


def regress_back(study: Study, step: Callable[[int, Floats], Floats], draws: int = 1) -> None:
    """Call `step` with each stage's outcomes, last first; it returns what those patients carry.

    Both are draws × patients. Those who do not face a decision keep what they earned after it.
    """
    value = np.tile(study.final, (draws, 1))
    for k, data in reversed(list(enumerate(study.decisions))):
        value = value + study.rewards[k]
        if len(data) == len(study):
            value = step(k, value)
        elif len(data):
            value[:, data.rows] = step(k, value[:, data.rows])
        else:
            raise DataError(
                f"Nobody who faced {data.name!r} was followed to the end, so there is nothing to "
                "fit its model to. Drop the stage, or shorten the horizon."
            )


@plain
class StageFit:
    """A stage's rule, and what each of its patients carries back."""

    rule: Rule
    carried: Floats
    notes: tuple[str, ...] = ()


@plain
class BlipFit:
    """Every stage's solved equations. `study` holds the patients who were followed to the end."""

    study: Study
    stages: tuple[Equations, ...]

    def resolve(self, weights: Floats) -> list[Floats]:
        """Each stage's parameters under each row of `weights`, which is draws × patients."""
        found: dict[int, Floats] = {}

        def step(k: int, outcome: Floats) -> Floats:
            stage = self.stages[k]
            found[k] = stage.resolve(weights[:, stage.data.rows], outcome)
            return stage.carried(found[k], outcome) if k else outcome

        regress_back(self.study, step, len(weights))
        return [found[k] for k in range(len(self.stages))]


@configuration
class BlipMethod(Method):
    """A method with linear coefficients, which `dtr.coefficients` and `dtr.gains` can report."""

    estimator: ClassVar[Estimator]

    dropout_model: PropensityModel = setting(
        default="auto",
        converter=as_propensity_model,
        help="The chance of staying under follow-up; under censoring, the terms of a Cox model.",
    )
    clip: float | None = setting(
        default=None,
        minimum=0,
        maximum=0.5,
        staged=False,
        help="The smallest chance of staying that a dropout weight may rest on. Default: 0.01.",
    )

    @abstractmethod
    def layout(self, data: StageData) -> Layout:
        """The model of one stage, for which this method's settings have been fixed."""

    def propensity(self) -> PropensityModel | None:
        """The treatment model, if the estimator needs one."""
        return None

    def completers(self, study: Study) -> Study:
        self.check_stages(study.schema.names)
        study.require_overlap()
        return completers(study, self.dropout_model, self.seed, clip=self.clip)

    def equations(self, study: Study, k: int, outcome: Floats) -> Equations:
        data = study.decisions[k]
        stage = self.at_stage(data.name)
        layout, model = stage.layout(data), stage.propensity()
        assignment = None if model is None else Assignment(study, k, layout.open, model, self.seed)
        return Equations(data, layout, self.estimator, assignment, outcome)

    def solve(self, study: Study) -> BlipFit:
        followed, stages = self.completers(study), {}

        def step(k: int, outcome: Floats) -> Floats:
            stage = stages[k] = self.equations(followed, k, outcome[0])
            return stage.carried(stage.parameters[None], outcome) if k else outcome

        regress_back(followed, step)
        return BlipFit(followed, tuple(stages[k] for k in sorted(stages)))

    def fit_stage(self, study: Study, k: int, outcome: Floats) -> StageFit:
        stage = self.equations(study, k, outcome)
        carried = stage.carried(stage.parameters[None], outcome[None])[0]
        return StageFit(BlipRule.of(stage), carried, stage.notes)

    def fit(self, study: Study) -> LearntPolicy:
        """Unlike `solve`, this holds only one stage's model matrix at a time."""
        followed = self.completers(study)
        rules: list[Rule] = []
        notes: list[str] = []

        def step(k: int, outcome: Floats) -> Floats:
            stage = self.fit_stage(followed, k, outcome[0])
            rules.insert(0, stage.rule)
            notes[:0] = stage.notes
            return stage.carried[None]

        regress_back(followed, step)
        return LearntPolicy.of(self, study, rules, [*followed.notes, *notes])
