"""A fitted decision list."""

from collections.abc import Sequence

import numpy as np

from dtr.extend import Bools, Column, Features, Ints, Outline, Plain, Rule, plain
from dtr_rules.conditions import Condition, Leaf, fallback_note
from dtr_rules.plans import Ranking, by_rankings


@plain
class Clause(Plain):
    conditions: tuple[Condition, ...]
    leaf: Leaf


@plain
class ListRule(Rule):
    """The first clause whose conditions all hold decides, or else `otherwise`."""

    clauses: tuple[Clause, ...]
    otherwise: Leaf
    fallback: Ranking

    @property
    def n_options(self) -> int:
        return len(self.fallback)

    @property
    def uses(self) -> tuple[int, ...]:
        return tuple(sorted({test.column for clause in self.clauses for test in clause.conditions}))

    def choose(self, features: Features, open: Bools) -> Ints:
        met = np.ones((len(self.clauses) + 1, len(features)), bool)
        for row, clause in zip(met, self.clauses, strict=False):
            for condition in clause.conditions:
                row &= condition.holds(features)
        rankings = [*(clause.leaf.ranking for clause in self.clauses), self.otherwise.ranking]
        return by_rankings(rankings, met.argmax(axis=0), open)

    def describe(self, columns: Sequence[Column], treatment: Column) -> Outline:
        lines: list[str] = []
        for clause in self.clauses:
            tests = " and ".join(condition.text(columns) for condition in clause.conditions)
            action = clause.leaf.text(treatment, self.fallback)
            lines.append(f"{'else if' if lines else 'if'} {tests}: {action}")
        action = self.otherwise.text(treatment, self.fallback)
        lines.append(f"{'else' if lines else 'everyone'}: {action}")
        body = *map(Outline, lines), fallback_note(treatment, self.fallback)
        return Outline("decision list (length chosen by cross-validation)", body)
