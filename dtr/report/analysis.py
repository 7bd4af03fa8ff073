"""The analyses behind a report, run with one set of choices."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from dtr.data.stage import Survival
from dtr.data.study import Study
from dtr.errors import DTRError, LimitError, OverlapError, SettingError
from dtr.files.tables import FilePath, naming
from dtr.inference.comparison import BEST_FIXED, Comparison, compare
from dtr.inference.curves import SurvivalCurve, survival_curve
from dtr.inference.diagnostics import check
from dtr.inference.embedded import embedded_regimes
from dtr.inference.evaluation import Plan
from dtr.interfaces.evaluation import Evaluator
from dtr.nuisance.settings import NuisanceSettings
from dtr.report.methods import paragraph
from dtr.report.writing import require_writable, write

_MOST_CURVES = 4


def write_report(
    study: Study,
    path: FilePath,
    methods: Iterable[Any] | Mapping[str, Any] | None = None,
    evaluator: Evaluator | str = "dr",
    *,
    title: str | None = None,
    figures: FilePath | None = None,
    seed: int = 0,
    workers: int | None = None,
    **settings: Any,
) -> Comparison:
    """Write one self-contained HTML page, and return the comparison that it shows.

    The other arguments are those of `compare`. `figures` is a folder that also gets each figure as
    a PDF. An existing page is replaced in one step, and only once the new one is complete.
    """
    from dtr.report.page import Page

    require_writable(path)
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise SettingError(
            f"The report is a web page, so {Path(path).name!r} should end in .html. For a PDF, "
            "print the page from a browser."
        )
    if figures is not None:
        with naming(figures):
            Path(figures).mkdir(exist_ok=True)
    result = compare(study, methods, evaluator, seed=seed, workers=workers, **settings)
    plan, _ = Plan.of(study, evaluator, seed, workers, settings)
    scheme = {"evaluator": plan.evaluator, "seed": seed, **plan.validation.settings}
    # The first row is featured, not the best: picking by the estimates would flatter it.
    scored = [name for name in result.estimates if name in result.policies and name != BEST_FIXED]
    first = {name: result.policies[name] for name in scored[:1]}
    checked = check(study, next(iter(first.values()), None), seed=seed, **models_of(plan.evaluator))

    page = Page(title or f"Treatment regimes for {study.schema.outcome}")
    page.add_comparison(result, paragraph(study, result, plan.evaluator, seed))
    fixed = {}
    try:
        regimes = embedded_regimes(study, **scheme)
        page.add_regimes(regimes)
        fixed = {name: regimes.regimes[name] for name in regimes.estimates}
    except (LimitError, OverlapError) as error:
        page.add_omission("Fixed regimes", error)
    if isinstance(study.outcome, Survival):
        curves: dict[str, SurvivalCurve] = {}
        try:
            for name, policy in (first | (fixed if len(fixed) <= _MOST_CURVES else {})).items():
                curves[name] = survival_curve(study, policy, workers=workers, **scheme)
            page.add_survival(curves)
        except DTRError as error:
            page.add_omission("Survival", error)
    page.add_rules(result)
    page.add_checks(study, checked, next(iter(first), ""))

    write(path, page.html().encode())
    for name, content in page.pdfs() if figures is not None else ():
        write(Path(figures or "", f"{name}.pdf"), content)
    return result


def models_of(evaluator: Evaluator) -> dict[str, Any]:
    """The evaluator's choice of nuisance models, so that `check` diagnoses the same ones."""
    names = NuisanceSettings().settings
    return {name: value for name, value in evaluator.settings.items() if name in names}
