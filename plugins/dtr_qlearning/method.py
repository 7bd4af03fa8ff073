"""Q-learning: regress, take the best fitted value, and go back a stage."""

from dtr import DecisionProblem, SettingError, Study
from dtr.extend import (
    BlipMethod,
    Floats,
    GreedyRule,
    Layout,
    LinearFit,
    LinearOutcome,
    LinearRule,
    OutcomeFormula,
    OutcomeModel,
    Rule,
    StageData,
    StageFit,
    as_outcome_model,
    as_rule_learner,
    configuration,
    pick,
    setting,
)


@configuration
class QLearning(BlipMethod):
    """Regression on the history and the option, last stage first (Watkins 1989; Murphy 2005).

    Q(h, a) = E[V | h, a], the rule gives the option with the largest Q, and that Q is the V of the
    stage before. It needs no propensities, and is right only if every stage's model is.

    Under `tailoring`, "linear" lets only those columns change an option's effect. Models that are
    not formulas get the whole history, and the rule is a linear regression of their predictions
    on the tailoring columns.
    """

    name = "q-learning"
    quick = True
    estimator = "least squares"

    outcome_model: OutcomeModel = setting(
        default="linear",
        converter=as_outcome_model,
        help="The Q-function: a name, a formula or a scikit-learn estimator.",
    )

    def layout(self, data: StageData) -> Layout:
        model = self.outcome_model
        if isinstance(model, OutcomeFormula):
            return Layout.of_outcome(data, model.formula)
        if isinstance(model, LinearOutcome):
            return Layout.of_blip(data, ".", ".", by_menu=False)
        raise SettingError(
            f"At stage {data.name!r} the outcome model is {model.name!r}, which has no "
            'coefficients with valid intervals. Use outcome_model="linear" or a formula.'
        )

    def fit_stage(self, study: Study, k: int, outcome: Floats) -> StageFit:
        data = study.decisions[k]
        model = self.at_stage(data.name).outcome_model
        if isinstance(model, LinearOutcome | OutcomeFormula):
            return super().fit_stage(study, k, outcome)
        fitted = model.fit(data, outcome, self.seed)
        values, features = fitted.predict(data.features), data.rule_features
        rule: Rule
        if features.names != data.features.names:
            problem = DecisionProblem(features, values, data.supported, data.weights)
            rule = as_rule_learner("regression").fit(problem)
        elif isinstance(fitted, LinearFit):
            rule = LinearRule.of(fitted.encoder, fitted.intercept, fitted.slopes)
        else:
            rule = GreedyRule(fitted, data.n_options)
        return StageFit(rule, pick(values, rule.choose(features, data.supported)))
