"""The default method."""

import numpy as np
from attrs import evolve

import dtr
from dtr.extend import (
    DecisionProblem,
    LearntPolicy,
    StageTask,
    Stagewise,
    configuration,
    learn_stages,
    pick,
    setting,
)
from dtr_auto.selection import Selection
from dtr_auto.stack import Stack

# In a study this small, a model that lacks a fifth of the patients is a poor guide to the full one.
_FEW_PATIENTS = 150


@configuration
class Auto(Stagewise):
    """Doubly robust scores, and at each stage the simplest class of rule that validates well.

    The outcome model is a cross-fitted stack, unless `outcome_model` names another. The classes are
    a constant, a tree, a list, a linear rule, and the stack's own best option. The policy's notes
    say which was chosen and why.
    """

    name = "auto"
    quick = True

    folds: int = setting(
        default=5,
        minimum=2,
        staged=False,
        help=f"Cross-fitting folds; twice as many are used under {_FEW_PATIENTS} patients.",
    )
    interpretable: bool = setting(default=False, help="Keep to rules that can be applied by hand.")

    def fit(self, study: dtr.Study) -> LearntPolicy:
        selections: dict[int, Selection] = {}

        def pose(stage: Auto, task: StageTask) -> tuple[DecisionProblem, Selection]:
            problem, selections[task.k] = _posed(stage, task)
            return problem, selections[task.k]

        folds = self.folds * (2 if len(study) < _FEW_PATIENTS else 1)
        policy = learn_stages(self.replace(folds=folds), study, pose)
        reasons = [
            f"At {name!r}, {selections[k].reasons[rule]}"
            for k, (name, rule) in enumerate(zip(study.schema.names, policy.rules, strict=True))
        ]
        return evolve(policy, method=self, notes=(*policy.notes, *reasons))


def _posed(stage: Auto, task: StageTask) -> tuple[DecisionProblem, Selection]:
    data = task.data
    stack = Stack.fit(data, task.value, task.splits(stage.seed))
    stacked = stage.outcome_model.name == "auto" and stage.contrast.uses_outcome_model
    problem = task.problem(stage, stack.held_out if stacked else None)
    if stacked:
        # The scores stay out of fold, but the regret that is carried back is quieter in sample.
        problem = problem.replace(fitted=stack.in_sample - task.costs(stage))
    if data.tailoring != tuple(range(len(data.features.columns))):
        stack = _narrowed(task, stack)
    return problem, Selection(stack, problem.scores + task.costs(stage), stage.interpretable)


def _narrowed(task: StageTask, whole: Stack) -> Stack:
    """A stack of the tailoring columns alone. Weights undo the confounding by the others."""
    data = task.data
    main = (whole.held_out * data.open).sum(axis=1) / data.open.sum(axis=1)
    shares = np.bincount(data.received, data.weights) / data.weights.sum()
    chances = pick(task.nuisance.propensities(task.k), data.received)
    weights = data.weights * shares[data.received] / chances
    narrow = evolve(data, features=data.rule_features, weights=weights)
    return Stack.fit(narrow, task.value - main, whole.splits)
