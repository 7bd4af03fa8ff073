"""The decision list."""

from functools import cache, partial

from dtr.extend import DecisionProblem, configuration, setting
from dtr_rules.arrays import TOLERANCE
from dtr_rules.readable import Draft, ReadableLearner
from dtr_rules.sample import Sample


@configuration
class DecisionList(ReadableLearner):
    """An if / else-if list with one or two conditions a clause, its length chosen by validation.

    The form is that of Zhang, Laber, Tsiatis and Davidian (2015). The candidate with c conditions
    is the better of two: the one with c − 1 and the best one-condition clause after it, and the one
    with c − 2 and the best two-condition clause. Then each threshold moves to where it earns most.
    """

    name = "list"
    margin = 0.5

    max_conditions: int = setting(
        default=6, minimum=0, maximum=100, help="The most conditions tried, over all clauses."
    )
    min_leaf: int = setting(default=5, minimum=1, help="The fewest patients a clause decides.")

    def drafts(self, problem: DecisionProblem) -> list[Draft]:
        from dtr_rules.clauses import ClauseSearch

        search = ClauseSearch.of(Sample.of(problem), self.min_leaf)
        lists = [search.empty()]
        with_pair, with_single = cache(search.with_pair), cache(search.with_single)
        for count in range(self.max_conditions):
            best = lists[-1]
            longer = [with_pair(lists[-2]) if count else None, with_single(best)]
            for candidate in longer:
                if candidate and candidate.value > best.value + TOLERANCE:
                    best = candidate
            lists.append(best)
        drafts = {each: partial(search.rule, each) for each in lists}
        return [drafts[each] for each in lists]
