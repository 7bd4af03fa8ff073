"""Outcome and propensity models given by a formula."""

import numpy as np

from dtr.data.features import Column, Features
from dtr.data.stage_data import StageData
from dtr.formulas.design import Design, standardise, with_treatment
from dtr.formulas.parsing import parse
from dtr.interfaces.models import FittedOutcome, FittedPropensity, OutcomeModel, PropensityModel
from dtr.interfaces.settings import configuration, setting
from dtr.numerics.arrays import Bools, Floats, Ints
from dtr.numerics.linear import gram, solve_symmetric
from dtr.numerics.logistic import fit_logistic, softmax
from dtr.plain import Plain, plain


def checked_formula(formula: str) -> str:
    """A setting's converter, so that a formula that cannot be read is refused at once."""
    if isinstance(formula, str):
        parse(formula, ("",))
    return formula


@plain
class ScaledDesign(Plain):
    """A design whose columns are scaled, and centred too if it has an intercept."""

    terms: Design
    centre: Floats
    scale: Floats

    @classmethod
    def fit(
        cls, formula: str, features: Features, weights: Floats
    ) -> tuple["ScaledDesign", Floats]:
        """The design, and its matrix for these rows."""
        terms = Design.fit(formula, features, weights)
        matrix = terms.matrix(features)
        return cls(terms, *standardise(matrix, weights, () in terms.products)), matrix

    def matrix(self, features: Features) -> Floats:
        matrix = self.terms.matrix(features)
        matrix -= self.centre
        matrix /= self.scale
        return matrix


@plain
class FittedOutcomeFormula(FittedOutcome):
    scaled: ScaledDesign
    treatment: Column
    coefficients: Floats
    history_columns: int

    @property
    def uses(self) -> tuple[int, ...]:
        return tuple(j for j in self.scaled.terms.uses if j < self.history_columns)

    def design(self, features: Features, options: Ints) -> Floats:
        """The standardised model matrix, were each patient given that option."""
        return self.scaled.matrix(with_treatment(features, self.treatment, options))

    def predict(self, features: Features) -> Floats:
        everyone = np.ones(len(features), dtype=np.intp)
        options = range(len(self.treatment.labels))
        return np.column_stack(
            [self.design(features, everyone * j) @ self.coefficients for j in options]
        )


@configuration
class OutcomeFormula(OutcomeModel):
    """Least squares on a formula of the history and the treatment."""

    name = "formula"
    parametric = True

    formula: str = setting(
        kw_only=False, converter=checked_formula, help='Such as "age + a1 * severity".'
    )

    def fit(self, data: StageData, outcome: Floats, seed: int = 0) -> FittedOutcomeFormula:
        features = with_treatment(data.features, data.treatment, data.received)
        scaled, matrix = ScaledDesign.fit(self.formula, features, data.weights)
        # Taking the mean out first keeps a shift of the outcome away from aliased columns.
        constant = np.array([not parts for parts in scaled.terms.products], dtype=np.float64)
        level = constant * np.average(outcome, weights=data.weights)
        moments = (data.weights * (outcome - level.sum())) @ matrix
        coefficients = level + solve_symmetric(gram(matrix, data.weights), moments)
        return FittedOutcomeFormula(
            scaled, data.treatment, coefficients, len(data.features.columns)
        )


@plain
class FittedPropensityFormula(FittedPropensity):
    scaled: ScaledDesign
    coefficients: Floats

    def design(self, features: Features) -> Floats:
        """The standardised model matrix."""
        return self.scaled.matrix(features)

    def predict(self, features: Features, open: Bools) -> Floats:
        return softmax(self.design(features) @ self.coefficients, open)


@configuration
class PropensityFormula(PropensityModel):
    """Unpenalised multinomial logistic regression on a formula of the history."""

    name = "formula"
    parametric = True

    formula: str = setting(
        kw_only=False, converter=checked_formula, help='Such as "age + I(age**2) + site".'
    )

    def fit(self, data: StageData, seed: int = 0) -> FittedPropensityFormula:
        scaled, matrix = ScaledDesign.fit(self.formula, data.features, data.weights)
        if not matrix.size:
            return FittedPropensityFormula(scaled, np.zeros((0, data.n_options)))
        penalty = np.zeros(matrix.shape[1])
        coefficients = fit_logistic(matrix, data.received, data.open, data.weights, penalty)
        return FittedPropensityFormula(scaled, coefficients)
