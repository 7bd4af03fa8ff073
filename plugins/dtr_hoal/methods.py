"""HOAL and its comparators: each is the backward loop around its own rule learner."""

from typing import ClassVar

from dtr import SettingError, Study
from dtr.extend import LearntPolicy, Stagewise, configuration, learn_backward
from dtr_hoal.learners import (
    BinaryAtEachNode,
    Hierarchical,
    HOALSettings,
    SimplexAtEachParent,
    SimplexOverLeaves,
    TreeLearner,
    TreeSettings,
)


@configuration
class TreeMethod(TreeSettings, Stagewise):
    """A method whose settings include those of its `learner`."""

    learner: ClassVar[type[TreeLearner]]

    def fit(self, study: Study) -> LearntPolicy:
        method = self
        if self.estimator == "paper" and len(study.decisions) == 1:
            # The paper has no outcome model, and fits multinomial logistic propensities in sample.
            method = method.replace(contrast="ipw")
            if (self.at_stage(study.decisions[0].name).propensity_model.name, self.folds) == (
                "auto",
                5,
            ):
                method = method.replace(propensity_model="linear", folds=1)
        return learn_backward(method, study, TreeMethod._learner)

    def _learner(self) -> TreeLearner:
        if self.estimator == "paper" and self.caps:
            raise SettingError(f"{self.name}: estimator='paper' takes no `caps`. Leave one out.")
        keys = [field.name for field, _ in self.learner.fields()]
        return self.learner.configured({key: getattr(self, key) for key in keys})


@configuration
class HOAL(HOALSettings, TreeMethod):
    """Hierarchical outcome-weighted angle-based learning (Fan, Lu, Zhao, Fu and Liu).

    With xi the embedded points, the paper minimises over patients, the nodes a on the path to
    their treatment, and the siblings b of each,

        mean sum |R| / Pr(a | x) loss(sign(R) (xi_a - xi_b) . f(x)) + lambda J(f),

    and assigns from the top down. That is `estimator="paper"`. The default weights doubly robust
    contrasts instead of outcomes, and scores each branch by the leaf learnt for the patient.
    Options without a hierarchy form one layer.
    """

    name = "hoal"
    learner = Hierarchical


@configuration
class MOML(TreeMethod):
    """Multicategory outcome-weighted margin-based learning, which ignores any hierarchy.

    With the options at the vertices W of a simplex, it minimises
    mean |R| / Pr(A | x) LUM(sign(R) W_A . f(x)) + lambda J(f) (Zhang and others 2020). By default
    each option's centred doubly robust score takes the place of R / Pr(A | x).
    """

    name = "moml"
    learner = SimplexOverLeaves


@configuration
class SMOML(TreeMethod):
    """MOML among the children of each parent, applied from the top down (Fan and others)."""

    name = "smoml"
    learner = SimplexAtEachParent


@configuration
class SBOWL(TreeMethod):
    """Binary outcome-weighted learning of each node against its siblings (Fan and others).

    From the top down, a patient goes to the open child with the largest decision value.
    """

    name = "sbowl"
    learner = BinaryAtEachNode
