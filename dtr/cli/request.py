"""From a study file and a command's options to the arguments of a library call."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from dtr.cli.options import Running, Scoring, Subjects
from dtr.cli.settings import configure
from dtr.data.study import Study
from dtr.errors import SettingError, listing, suggest
from dtr.files.studies import read_study
from dtr.files.study_file import StudyFile, read_analysis
from dtr.inference.blip_intervals import IntervalSettings
from dtr.inference.validation import Validation
from dtr.interfaces.evaluation import Evaluator
from dtr.interfaces.method import LearntPolicy, Method
from dtr.interfaces.policy import FixedPolicy, Policy
from dtr.interfaces.settings import Part
from dtr.plugging.registry import registry, resolve
from dtr.report.writing import require_writable
from dtr.saving.policies import load


class Request:
    """A study with the methods and policies to run on it, each with its settings applied.

    default: the methods to run if neither the options nor the study file name any. If it is
        empty, the study file's methods are not run unasked either.
    scoring: None for a command that has no evaluator.
    parts: anything else that `--set` may reach, by label.
    """

    def __init__(
        self,
        path: Path,
        subjects: Subjects,
        scoring: Scoring | None,
        running: Running,
        out: Path | None,
        default: Sequence[str] = (),
        **parts: Part,
    ) -> None:
        file, analysis = StudyFile.read(path), read_analysis(path)
        self.inputs = [path, file.data, *(subjects.policy or ())]
        self.inputs += [file.data.parent / name for name in filter(None, [file.layout.catalog])]
        if out is not None:
            require_writable(out, self.inputs)
        self.study: Study = read_study(path)
        self.seed, stages = running.seed or 0, self.study.schema.names

        names = subjects.method or ()
        if default and not (names or subjects.policy or subjects.fixed):
            methods = analysis.methods or named_methods(default, {})
        else:
            methods = named_methods(names, analysis.methods)
        if scoring is not None:
            parts["evaluator"] = _evaluator(scoring.evaluator, analysis.evaluator)
            parts["validation"] = Validation.configured(
                {"validation": scoring.validation or "auto"}
            )
        if running.seed is not None:
            methods = {label: one.replace(seed=self.seed) for label, one in methods.items()}
        methods, self.parts = configure(methods, parts, running.settings, stages)
        for method in methods.values():
            method.check_stages(stages)

        self.subjects: dict[str, Method | Policy] = dict(methods)
        for saved in subjects.policy or ():
            label = str(saved) if saved.name in self.subjects else saved.name
            self.subjects[label] = policy = load(saved, trusted=subjects.trust or ())
            own = policy.schema.names if isinstance(policy, LearntPolicy) else stages
            if not set(stages) <= set(own):
                raise SettingError(
                    f"{saved.name} decides {listing(own)}, but this study's stages are "
                    f"{listing(stages)}. Give a policy that was learnt for them."
                )
        for regime in _regimes(subjects.fixed or (), self.study):
            # A misspelt option is the user's mistake, not a row of the comparison that failed.
            for k in range(len(stages)):
                regime.decide(self.study, k)
            self.subjects[str(regime)] = regime

    @property
    def subject(self) -> Any:
        """The one method or policy."""
        if len(self.subjects) != 1:
            raise SettingError(
                f"This command takes one method or policy, not {listing(self.subjects)}. Pick one "
                "with --method, or use `dtr compare`."
            )
        return next(iter(self.subjects.values()))

    @property
    def evaluator(self) -> Evaluator:
        evaluator: Evaluator = self.parts["evaluator"]
        return evaluator

    @property
    def scheme(self) -> dict[str, Any]:
        """The seed and the validation settings, as keyword arguments."""
        return {"seed": self.seed, **self.parts["validation"].settings}


def interval_request(
    path: Path, method: list[str] | None, running: Running, out: Path | None
) -> tuple[Request, dict[str, Any]]:
    """A request for a linear method, and the settings of its intervals."""
    intervals = IntervalSettings(seed=running.seed or 0)
    asked = Request(path, Subjects(method), None, running, out, ["q-learning"], intervals=intervals)
    return asked, asked.parts["intervals"].settings


def named_methods(texts: Iterable[str], known: Mapping[str, Method]) -> dict[str, Method]:
    """Methods by label, from NAME or LABEL=NAME, where a name may be a label in `known`."""
    methods: dict[str, Method] = {}
    for text in (one for t in texts for one in ([t] if t in known else t.split(","))):
        label, _, name = ("", "", text) if text in known else text.strip().rpartition("=")
        if (label := label or name) in methods:
            raise SettingError(f"{label!r} is given twice. Label each, as --method other={name}.")
        if known and name not in known and name not in registry().names("method"):
            hint = suggest(name, [*known, *registry().names("method")])
            raise SettingError(
                f"{name!r} is neither a method nor a label in the study file. {hint}"
            )
        methods[label] = known.get(name) or resolve("method", name)
    return methods


def _evaluator(name: str | None, configured: Evaluator | None) -> Evaluator:
    """Naming the study file's own evaluator keeps its settings."""
    if configured is not None and name in (None, configured.name):
        return configured
    evaluator: Evaluator = resolve("evaluator", name or "dr")
    return evaluator


def _regimes(texts: Iterable[str], study: Study) -> list[FixedPolicy]:
    """Pairs of STAGE=OPTION. A stage that comes again starts the next regime."""
    stages = study.schema.names
    names = "|".join(map(re.escape, stages))
    regimes: list[dict[str, Any]] = []
    for pair in (p for text in texts for p in re.split(rf"[,;]\s*(?=(?:{names})=)", text)):
        stage = max((s for s in stages if pair.startswith(f"{s}=")), key=len, default=None)
        if stage is None:
            hint = suggest(pair.partition("=")[0], stages)
            raise SettingError(f"--fixed takes STAGE=OPTION, and {pair!r} names no stage. {hint}")
        option = pair.removeprefix(f"{stage}=")
        labels = map(str, study.schema.stages[stages.index(stage)].treatment.labels)
        if not regimes or stage in regimes[-1]:
            regimes.append({})
        regimes[-1][stage] = option.split("|") if "|" in option and option not in labels else option
    return list(map(FixedPolicy, regimes))
