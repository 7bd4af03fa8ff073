"""The commands that analyse a study, or simulate many."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import dtr
from dtr.cli.options import (
    Methods,
    Output,
    PatientsPath,
    Reading,
    Running,
    Scoring,
    Showing,
    StudyPath,
    Subjects,
)
from dtr.cli.settings import configure, pairs
from dtr.cli.streams import protect, show, tell
from dtr.errors import SettingError


def compare(
    study: StudyPath, subjects: Subjects, scoring: Scoring, running: Running, output: Output
) -> None:
    """Compare methods and policies on the same splits.

    Each is set against observed care and the best fixed regime. Repeat --method, --policy and
    --fixed to add rows. With none of them, the study file's methods run, or else a quick set.
    """
    from dtr.cli.request import Request
    from dtr.inference.comparison import quick_methods

    asked = Request(study, subjects, scoring, running, output.out, quick_methods())
    with running.pool():
        result = dtr.compare(asked.study, asked.subjects, asked.evaluator, **asked.scheme)
    show(result, output)


def evaluate(
    study: StudyPath,
    subjects: Subjects,
    scoring: Scoring,
    running: Running,
    output: Output,
    by: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Give values within a baseline covariate's groups."),
    ] = None,
    curve: Annotated[bool, Option("--curve", help="Give the survival curve.")] = False,
) -> None:
    """Estimate the value of a method, policy or regime.

    A method, or a saved policy that these patients taught, is refitted so that no patient scores
    a rule that they helped to learn. The default is the study file's method, or else auto.
    """
    from dtr.cli.request import Request

    asked = Request(study, subjects, scoring, running, output.out, ["auto"])
    data, subject, evaluator = asked.study, asked.subject, asked.evaluator
    if by is not None and (curve or evaluator.name != "dr"):
        raise SettingError("--by gives doubly robust values. Use --evaluator dr, and no --curve.")
    result: object
    with running.pool():
        if by is not None:
            result = dtr.subgroups(data, subject, by, **asked.scheme, **evaluator.settings)
        elif curve:
            result = dtr.survival_curve(data, subject, evaluator=evaluator, **asked.scheme)
        else:
            result = dtr.evaluate(data, subject, evaluator, **asked.scheme)
    show(result, output)


def regimes(study: StudyPath, scoring: Scoring, running: Running, output: Output) -> None:
    """Compare the fixed regimes that the design embeds."""
    from dtr.cli.request import Request

    asked = Request(study, Subjects(), scoring, running, output.out)
    with running.pool():
        result = dtr.embedded_regimes(asked.study, asked.evaluator, **asked.scheme)
    show(result, output)


def check(study: StudyPath, subjects: Subjects, running: Running, output: Output) -> None:
    """Check a study's flow, overlap, balance and models.

    With a method, a saved policy or a fixed regime, it also counts the patients who followed it.
    The nuisance models are those of the study file's evaluator.
    """
    from dtr.cli.request import Request
    from dtr.report.analysis import models_of

    asked = Request(study, subjects, Scoring(), running, output.out)
    subject = asked.subject if asked.subjects else None
    with running.pool():
        result = dtr.check(asked.study, subject, seed=asked.seed, **models_of(asked.evaluator))
    show(result, output)


def coefficients(
    study: StudyPath,
    running: Running,
    output: Output,
    method: Methods = None,
    all_terms: Annotated[
        bool, Option("--all-terms", help="Also give the terms that enter no contrast.")
    ] = False,
) -> None:
    """Give a linear method's coefficients with intervals.

    The method is q-learning (the default), a-learning or dwols. `dtr plugins intervals` lists the
    intervals' settings, such as --set draws=2000.
    """
    from dtr.cli.request import interval_request

    asked, settings = interval_request(study, method, running, output.out)
    with running.pool():
        result = dtr.coefficients(asked.study, asked.subject, all_terms=all_terms, **settings)
    show(result, output)


def gains(
    study: StudyPath,
    patients: PatientsPath,
    running: Running,
    output: Output,
    method: Methods = None,
    stage: Annotated[str | None, Option(metavar="NAME", help="The decision.")] = None,
    versus: Annotated[
        str | None, Option(metavar="OPTION", help="The option that gains are measured from.")
    ] = None,
    read: Reading = None,
) -> None:
    """Give each option's gain for each patient.

    The methods and settings are those of `dtr coefficients`. Patients are named by their id if
    the table has it, or else by their row.
    """
    from dtr.cli.request import interval_request

    protect(output.out, [patients])
    asked, settings = interval_request(study, method, running, output.out)
    schema = asked.study.schema
    table = dtr.read_patients(patients, schema, **dict(pairs(read, "--read")))
    names = table.original.get(schema.id, table.frame.index)
    frame = table.frame.set_axis(names).rename_axis(str(names.name or "row"))
    with running.pool():
        result = dtr.gains(asked.study, asked.subject, frame, stage, versus=versus, **settings)
    show(result, output)


def report(
    study: StudyPath,
    subjects: Subjects,
    scoring: Scoring,
    running: Running,
    out: Annotated[Path, Option("--out", "-o", metavar="FILE", help="The page to write.")] = Path(
        "report.html"
    ),
    title: Annotated[str | None, Option(metavar="TEXT", help="The page's title.")] = None,
    figures: Annotated[
        Path | None, Option(metavar="FOLDER", help="Also write each figure there, as a PDF.")
    ] = None,
) -> None:
    """Write one HTML page with tables, plots and methods.

    It holds the comparison that `dtr compare` gives for the same options, the rules, the checks
    and a methods paragraph. It loads nothing from elsewhere and names no patient.
    """
    from dtr.cli.request import Request
    from dtr.inference.comparison import quick_methods

    asked = Request(study, subjects, scoring, running, out, quick_methods())
    with running.pool():
        dtr.write_report(
            asked.study,
            out,
            asked.subjects,
            asked.evaluator,
            title=title,
            figures=figures,
            **asked.scheme,
        )
    tell(f"Wrote {out}")


def simulate(
    scenario: Annotated[str, Argument(help="A scenario that `dtr plugins` lists.")],
    running: Running,
    showing: Showing,
    method: Methods = None,
    n: Annotated[int, Option("--n", "-n", metavar="N", help="Patients in each study.")] = 200,
    replications: Annotated[
        int, Option("--replications", "-r", metavar="N", help="Studies to draw.")
    ] = 100,
    out: Annotated[
        Path | None,
        Option("--out", "-o", metavar="FILE", help="Keep each replication here, and resume."),
    ] = None,
) -> None:
    """Find the true values that methods reach in a model.

    Repeat --method to add rows; the default is a quick set. The scenario's own settings are given
    as --set scenario.KEY=VALUE.
    """
    from dtr.cli.request import named_methods
    from dtr.inference.comparison import quick_methods
    from dtr.plugging.registry import resolve

    protect(out)
    model, settings = resolve("scenario", scenario), running.settings or []
    methods = named_methods(method or quick_methods(), {})
    # The scenario's settings can change its stages, which the methods' settings may name.
    unstaged = [text for text in settings if "@" not in text.partition("=")[0]]
    model = configure(methods, {"scenario": model}, unstaged, ())[1]["scenario"]
    stages = model.draw(2000).schema.names if unstaged != settings else ()
    methods = configure(methods, {"scenario": model}, settings, stages)[0]
    with running.pool():
        result = dtr.simulate(
            model, methods, n=n, replications=replications, seed=running.seed or 0, out=out
        )
    show(result, showing)
