"""Value search: the regime of a class whose estimated value is largest."""

from typing import Literal

from dtr import DataError, SettingError, Study
from dtr.extend import LearntPolicy, Method, Nuisance, NuisanceSettings, configuration, setting
from dtr_value_search.linear import search_linear
from dtr_value_search.parametrised import Parametrised, search_parametrised
from dtr_value_search.thresholds import search_thresholds
from dtr_value_search.values import Values


@configuration
class ValueSearch(Method, NuisanceSettings):
    """Maximise the estimated value over all stages at once (Zhang, Tsiatis, Laber, Davidian 2013).

    A regime d has the value mean(V_1), where V_{K+1} is the outcome and
    V_k = Q_k(h, d_k) + 1{A_k = d_k} / π_k · (R_k + V_{k+1} − Q_k(h, d_k)).
    Under "aipw" the Q_k come from Q-learning, and are the same for every regime. Under "ipw" they
    are the mean outcome, and under "raw-ipw", as published, zero.
    """

    name = "value-search"

    regime: Literal["threshold", "linear"] | Parametrised = setting(
        default="threshold",
        staged=False,
        help="The class of regime: a cut in one column at each stage, linear scores, or your own.",
    )
    estimator: Literal["aipw", "ipw", "raw-ipw"] = setting(
        default="aipw",
        staged=False,
        help="The estimate of the value. Shifting the outcome changes the result of 'raw-ipw'.",
    )
    min_receivers: int = setting(
        default=3,
        minimum=1,
        staged=False,
        help="The fewest patients on each side of a threshold who received what it is given.",
    )
    population: int = setting(
        default=100,
        minimum=5,
        maximum=100_000,
        staged=False,
        help="Candidates in a generation. Threshold rules climb from a quarter as many starts.",
    )
    generations: int = setting(
        default=40, minimum=1, staged=False, help="The most rounds of the search."
    )

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.estimator != "aipw" and self.outcome_model != NuisanceSettings().outcome_model:
            raise SettingError("value-search: `outcome_model` needs estimator='aipw'.")

    def fit(self, study: Study) -> LearntPolicy:
        study.require_overlap()
        for data in study.decisions:
            if not len(data):
                raise DataError(f"No patient faced stage {data.name!r}. Use more, or drop it.")
        folds = study.folds(self.folds, self.seed) if self.folds > 1 else None
        nuisance = Nuisance(study, self, self.seed, folds)
        values, exact = Values.fit(nuisance, self.estimator), False
        effort = self.population, self.generations, self.seed
        if isinstance(self.regime, Parametrised):
            rules = search_parametrised(values, self.regime, *effort)
        elif self.regime == "linear":
            rules = search_linear(values, *effort)
        else:
            rules, exact = search_thresholds(values, self.min_receivers, *effort)
        note = (
            "The search was exhaustive: no regime of its class has a larger estimated value."
            if exact
            else "This is the best regime that the search found; a better one may exist."
        )
        return LearntPolicy.of(self, study, rules, [*nuisance.notes(), note])
