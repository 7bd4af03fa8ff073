"""What the learners of readable rules share: numbers are rounded only in the final rule."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from dtr.extend import DecisionProblem, Ints, Rule, TunedRuleLearner

Draft: TypeAlias = Callable[[bool], Rule]
"""Makes a rule, with its numbers rounded or not."""


class ReadableLearner(TunedRuleLearner):
    """Rounding depends on a column's units and moves held-out patients, so validation avoids it."""

    @abstractmethod
    def drafts(self, problem: DecisionProblem) -> Sequence[Draft]:
        """The path. A step that adds nothing repeats the draft before it."""

    def path(self, problem: DecisionProblem) -> Sequence[Rule]:
        return [draft(True) for draft in self.drafts(problem)]

    def candidate(self, problem: DecisionProblem, index: int) -> Rule:
        return self.drafts(problem)[index](True)

    def held_out_choices(self, train: DecisionProblem, test: DecisionProblem) -> Ints:
        drafts = self.drafts(train)
        choices = {draft: draft(False).choose(test.features, test.open) for draft in set(drafts)}
        return np.array([choices[draft] for draft in drafts])
