"""The forest rule."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from dtr.extend import (
    Bools,
    Column,
    DecisionProblem,
    Encoder,
    Features,
    Forest,
    Ints,
    Outline,
    Rule,
    RuleLearner,
    configuration,
    plain,
    setting,
    snapped,
)
from dtr_rules.plans import Plans, Ranking, by_rankings
from dtr_rules.terms import encoder_by_name


@plain
class ForestRule(Rule):
    """Follow the ranking with the largest predicted gain."""

    encoder: Encoder
    forest: Forest
    rankings: tuple[Ranking, ...]

    @property
    def n_options(self) -> int:
        return len(self.rankings[0])

    @property
    def uses(self) -> tuple[int, ...]:
        return tuple(sorted({self.encoder.terms[j].column for j in self.forest.uses}))

    def choose(self, features: Features, open: Bools) -> Ints:
        gains = self.forest.predict(snapped(self.encoder.matrix(features)))
        return by_rankings(self.rankings, gains.argmax(axis=1), open)

    def describe(self, columns: Sequence[Column], treatment: Column) -> Outline:
        forest = self.forest
        split_on = [
            columns[self.encoder.terms[j].column].name for j in forest.column[forest.left >= 0]
        ]
        common = ", ".join(name for name, _ in Counter(split_on).most_common(8)) or "no column"
        heading = f"forest of {len(forest.roots)} trees; it cannot be applied by hand"
        return Outline(heading, (Outline(f"it splits most often on {common}"),))


@configuration
class RandomForest(RuleLearner):
    """Bagged regression trees of the contrasts; the largest predicted gain decides.

    Regressing rather than classifying makes a leaf follow the sum and not the vote. Each split
    is the best of one random threshold a column (Geurts, Ernst and Wehenkel 2006), which is
    quicker than trying all and less drawn to noise.
    """

    name = "forest"

    trees: int = setting(default=100, minimum=1, help="The number of trees.")
    min_leaf: int = setting(default=5, minimum=1, help="The fewest sampled patients in a leaf.")
    column_share: float = setting(
        default=1.0, minimum=0.01, maximum=1, help="The share of the columns tried at each split."
    )

    def fit(self, problem: DecisionProblem) -> ForestRule:
        problem = problem.take(problem.weights > 0)
        plans = Plans.of(problem)
        followed = np.flatnonzero(plans.followed.any(axis=1))
        weights = problem.weights / problem.weights.mean()
        gains = plans.gains[followed] / weights
        encoder = encoder_by_name(problem)
        forest = Forest.fit(
            snapped(encoder.matrix(problem.features)),
            snapped(gains - gains.mean(axis=0)).T,
            snapped(weights),
            self.trees,
            problem.seed,
            splitter="random",
            min_samples_leaf=self.min_leaf,
            max_features=float(self.column_share),
        )
        return ForestRule(encoder, forest, tuple(plans.rankings[plan] for plan in followed))
