"""C-learning: each stage as a weighted classification of doubly robust contrasts."""

from dtr import Study
from dtr.extend import (
    LearntPolicy,
    Parts,
    RuleLearner,
    Stagewise,
    as_rule_learner,
    configuration,
    hookimpl,
    learn_backward,
    setting,
)


@configuration
class CLearning(Stagewise):
    """Classify patients by AIPW scores, last stage first (Zhang and Zhang 2018).

    With V from the next stage, score(a) = Q(h, a) + 1{A = a} / π(a | h) · (V − Q(h, a)),
    and the rule minimises max(score) − score(chosen). `carry="regret"` is the paper's recursion.
    """

    name = "c-learning"
    quick = True

    rule: RuleLearner = setting(
        default="cart",
        converter=as_rule_learner,
        help="The class of rule: a name, or a scikit-learn classifier that takes sample weights.",
    )

    def fit(self, study: Study) -> LearntPolicy:
        return learn_backward(self, study, lambda stage: stage.rule)


@hookimpl
def dtr_methods() -> Parts:
    return [CLearning]
