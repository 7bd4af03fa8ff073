"""The groups of options that commands share."""

import dataclasses
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, ClassVar

from typer import Argument, Option

from dtr.errors import SettingError


class Format(StrEnum):
    text = "text"
    csv = "csv"
    json = "json"
    markdown = "markdown"
    latex = "latex"


_EXTENSIONS = {".txt": "text", ".csv": "csv", ".json": "json", ".md": "markdown", ".tex": "latex"}

StudyPath = Annotated[Path, Argument(metavar="STUDY", help="A study file, such as study.toml.")]
PatientsPath = Annotated[Path, Argument(metavar="PATIENTS", help="A table of patients.")]
Methods = Annotated[
    list[str] | None,
    Option(
        "--method",
        "-m",
        metavar="NAME",
        help="A method, a label in the study file, or LABEL=METHOD.",
    ),
]
Trusted = Annotated[
    list[str] | None,
    Option(metavar="TYPE", help="Trust a type in a saved policy that holds your own estimator."),
]
Reading = Annotated[
    list[str] | None,
    Option(
        metavar="KEY=VALUE",
        help="How to read the table: missing, sheet, header, encoding, delimiter, decimal or "
        "catalog.",
    ),
]


@dataclass(frozen=True)
class Subjects:
    """What is to be scored."""

    method: Methods = None
    policy: Annotated[list[Path] | None, Option(metavar="FILE", help="A saved policy.")] = None
    fixed: Annotated[
        list[str] | None,
        Option(metavar="STAGE=OPTION,...", help="A fixed regime, as a1=drug,a2=switch."),
    ] = None
    trust: Trusted = None


@dataclass(frozen=True)
class Scoring:
    evaluator: Annotated[
        str | None, Option(metavar="NAME", help="dr (the default), ipw, regression or tmle.")
    ] = None
    validation: Annotated[
        str | None,
        Option(metavar="SCHEME", help="auto (the default), sequential, cross-fit or held-out."),
    ] = None


@dataclass(frozen=True)
class Running:
    settings: Annotated[
        list[str] | None,
        Option(
            "--set",
            "-s",
            metavar="KEY=VALUE",
            help="A setting, as rule=tree, rule.depth=3, rule@STAGE=list, LABEL.rule=tree or "
            "evaluator.folds=10. `dtr plugins NAME` lists them.",
        ),
    ] = None
    seed: Annotated[
        int | None, Option(min=0, metavar="N", help="Seeds every random step. Default: 0.")
    ] = None
    workers: Annotated[
        int | None,
        Option(metavar="N", help="Processes to use; -1 for all. Default: all, for long work."),
    ] = None
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None

    @contextmanager
    def pool(self) -> Iterator[None]:
        """The workers for every job that starts inside it."""
        import joblib

        from dtr.parallel import cluster

        if self.workers is not None and self.workers < 1 and self.workers != -1:
            raise SettingError("--workers is a positive number, or -1 for all the cores.")
        with cluster(self.scheduler), joblib.parallel_config(n_jobs=self.workers):
            yield


@dataclass(frozen=True)
class Showing:
    format: Annotated[Format | None, Option("--format", "-f", help="Default: text.")] = None
    table: Annotated[
        str | None, Option(metavar="NAME", help="Give only this table. CSV's default is the first.")
    ] = None

    @property
    def destination(self) -> Path | None:
        return None

    @property
    def extension(self) -> str:
        return self.destination.suffix.lower() if self.destination else ""

    def format_or(self, default: Format) -> Format:
        return self.format or Format(_EXTENSIONS.get(self.extension, default))


@dataclass(frozen=True)
class Output(Showing):
    extensions: ClassVar[tuple[str, ...]] = tuple(_EXTENSIONS)

    out: Annotated[
        Path | None,
        Option("--out", "-o", metavar="FILE", help="Write here; the extension sets the format."),
    ] = None

    def __post_init__(self) -> None:
        if self.format is None and self.extension not in ("", *self.extensions):
            raise SettingError(
                f"This command writes {', '.join(self.extensions)} files, not {self.extension}. "
                "Use one of those, or give --format. For a page with plots there is `dtr report`."
            )

    @property
    def destination(self) -> Path | None:
        return self.out


@dataclass(frozen=True)
class RowsOutput(Output):
    extensions = (*_EXTENSIONS, ".xlsx")


def flattened(command: Callable[..., None]) -> Callable[..., None]:
    """The command with each of its groups spread out into single options, as typer needs them."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in own.items() if dataclasses.is_dataclass(p.annotation)
    }
    spread = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, whole in own.items()
        for parameter in (
            inspect.signature(groups[name]).parameters.values() if name in groups else [whole]
        )
    ]

    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{f.name: given.pop(f.name) for f in dataclasses.fields(group)})
        command(**given)

    run.__name__, run.__doc__ = command.__name__, command.__doc__
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in spread}
    vars(run)["__signature__"] = inspect.Signature(spread)
    return run
