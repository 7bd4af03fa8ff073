"""The settings that large-margin learners share, and the weighted support vector machine."""

from typing import ClassVar, Literal

from dtr.errors import SettingError
from dtr.interfaces.problem import DecisionProblem
from dtr.interfaces.rule import Rule, RuleLearner
from dtr.interfaces.settings import Part, configuration, setting
from dtr.margins.kernels import Kernel
from dtr.margins.objectives import Objective, Penalty
from dtr.margins.problems import MarginProblem
from dtr.margins.tuning import MAX_CROSS_VALIDATED_ROWS, Tuned, Tuner
from dtr.numerics.arrays import Ints, best_open


@configuration
class MarginSettings(Part):
    """The kernel and the penalty. A method inherits them to offer them as its own settings."""

    kernel: Kernel = setting(default="linear", help="The shape of the decision function.")
    penalty: Penalty = setting(
        default="l2", help="'l1' drops whole covariates from a rule with the linear kernel."
    )
    lambdas: tuple[float, ...] | None = setting(
        default=None,
        minimum=1e-9,
        maximum=1e9,
        help="The penalty strengths to choose among; for 'l1', as shares of the one that drops "
        "every covariate. Default: a grid that suits the number of patients.",
    )
    bandwidths: tuple[float, ...] | None = setting(
        default=None,
        minimum=1e-9,
        maximum=1e9,
        help="The Gaussian kernel's widths to choose among, in standard deviations of the "
        "covariates. Default: taken from the data.",
    )

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        for field, _ in self.fields():
            if field.default is None and getattr(self, field.name) == ():
                raise SettingError(
                    f"{self.name}: `{field.name}` is empty. Fill it, or leave it out."
                )
        if self.penalty == "l1" and self.kernel == "gaussian":
            raise SettingError(
                f"{self.name}: penalty='l1' selects covariates only with kernel='linear'. The "
                "Gaussian kernel weighs them by their relevance instead: leave `penalty` out."
            )
        if isinstance(self.bandwidths, tuple) and self.kernel == "linear":
            raise SettingError(f"{self.name}: `bandwidths` needs kernel='gaussian'.")


@configuration
class SVM(MarginSettings, RuleLearner):
    """A weighted support vector machine on the scores, tuned by cross-validation.

    Each two open options a and b add |s_a - s_b| loss(sign(s_a - s_b) (f_a(x) - f_b(x))) to the
    objective, and the rule picks the largest f. With two options and inverse-probability scores
    this is outcome-weighted learning (Zhao, Zeng, Rush and Kosorok 2012).
    """

    name: ClassVar[str] = "svm"

    loss: Literal["hinge", "logistic"] = setting(default="hinge", help="The surrogate loss.")

    def fit(self, problem: DecisionProblem) -> Rule:
        return self._tuned(problem).rule

    def cross_fit(self, problem: DecisionProblem) -> tuple[Rule, Ints]:
        if len(problem) > MAX_CROSS_VALIDATED_ROWS:
            return super().cross_fit(problem)
        tuned = self._tuned(problem)
        return tuned.rule, best_open(tuned.preferences, problem.open)

    def _tuned(self, problem: DecisionProblem) -> Tuned:
        patients = int((problem.weights > 0).sum())
        objective = Objective.of(self.loss, self.penalty, patients, self.lambdas)
        margins = MarginProblem.pairwise(problem.scores, problem.open)
        return Tuner(problem, self.kernel, self.bandwidths).fit(margins, problem.weights, objective)
