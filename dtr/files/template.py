"""A commented study file to start from, with guesses that the user has to confirm."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from dtr.data.labels import as_label, natural_key
from dtr.data.table import MAX_LEVELS
from dtr.errors import DataError, SettingError, listing
from dtr.files import spelling
from dtr.files.tables import FilePath, naming, read_table

_ID = re.compile(r"(.*[_ .])?(id|patient|subject|participant|who)|.*subjid|pid.*|patid|seqn", re.I)
_TREATMENT = re.compile(
    r"a_?\d*|(.*[_ .])?(arms?|trt|treat|treatment|tx|therapy|regimen|first|second|third)_?\d*",
    re.I,
)
_VISIT = re.compile(r"visit.*|stage|period|cycle", re.I)
_OUTCOME = re.compile(r"y|.*outcome.*|.*endpoint.*", re.I)
_MOST_OPTIONS = 12
_USUAL_CODES = (-1, -9, -99, -999, 99, 999, 9999)

_ANALYSIS = """
# Methods to compare, with their settings; `dtr plugins` lists them.
# [methods.q-learning]
# [methods.c-learning]
# rule = "tree"
"""


def write_template(data: FilePath, out: FilePath | None = None, **layout: Any) -> Path:
    """Write a study file for `data`, by default study.toml beside it, and return its path.

    An existing file is never overwritten. `better` is left open, so the file does not run until
    someone has read it. The keys are those of `read_table`, and are written into the file.
    """
    frame = read_table(data, **layout)
    if not len(frame):
        raise DataError(f"{Path(data).name} has column names but no rows. Check the export.")
    frame = frame.loc[:, ~frame.columns.duplicated()]
    path = Path(data).with_name("study.toml") if out is None else Path(out)
    relative = Path(os.path.relpath(Path(data).resolve(), path.resolve().parent)).as_posix()
    text = _template(frame, {"data": relative, **layout})
    if path.exists():
        raise SettingError(f"{str(path)!r} exists already. Edit it, or choose another name.")
    with naming(path), path.open("x", encoding="utf-8") as file:
        file.write(text)
    return path


def _template(frame: pd.DataFrame, reading: dict[str, Any]) -> str:
    names = list(frame.columns)
    id = next(filter(_ID.fullmatch, names), None)
    long = id is not None and bool(frame[id].dropna().duplicated().any())
    choices = [name for name in names if 2 <= frame[name].nunique() <= _MOST_OPTIONS]
    treatments = [name for name in choices if _TREATMENT.fullmatch(name)]
    numeric = [n for n in names if frame[n].dtype.kind in "fiub" and n not in (id, *treatments)]
    outcome = next(filter(_OUTCOME.fullmatch, numeric), numeric[-1] if numeric else "")
    lines = [
        "# The roles below are guesses from the columns' names and order. Check each: a covariate",
        "# must have been known before its stage's treatment was given. Then set `better`.",
        "#",
        f"# {len(frame):,} rows, with these columns:",
        *(f"#   {_toml(name)}: {_summary(frame[name])}" for name in names),
        "",
        *(f"{key} = {_toml(value)}" for key, value in reading.items() if value is not None),
        f"id = {_toml(id)}  # guess" if id else '# id = ""  # the column that names the patients',
        f"outcome = {_toml(outcome)}  # guess",
        '# outcome = { time = "", event = "", horizon = 365 }  # instead, for a censored time',
        'better = ""  # "higher" or "lower"',
        "# categorical = []  # columns whose numbers are codes for categories",
        '# cluster = ""',
        '# sampling_weights = ""',
    ]
    if reading.get("missing") is None:
        codes = {name: found for name in numeric if (found := _suspect_codes(frame[name]))}
        lines.append(f"# missing = {_toml(codes or [-1])}  # codes that mean blank, if any do")
    usable = [name for name in names if name not in (id, outcome) and _is_covariate(frame[name])]
    if long:
        lines += _long(frame, str(id), treatments, usable)
    else:
        lines += _stages(frame, treatments, usable)
    return "\n".join(lines) + "\n" + _ANALYSIS


def _stages(frame: pd.DataFrame, treatments: list[str], usable: list[str]) -> list[str]:
    """Columns between two treatments are taken to have been measured between them."""
    lines, names, start = [], list(frame.columns), 0
    for treatment in treatments or [""]:
        end = names.index(treatment) if treatment else len(names)
        before = [name for name in names[start:end] if name in usable]
        lines += [
            "",
            "[[stages]]  # one for each decision, in time order",
            f"treatment = {_toml(treatment)}  # {'guess' if treatment else 'fill this in'}",
            f"covariates = {_toml(before)}  # guess",
        ]
        eligible = _eligible(frame, treatment, [n for n in names[:end] if n in usable])
        lines.append(
            f"eligible = {_toml(eligible)}  # guess: only these patients have a treatment here"
            if eligible
            else "# eligible = { responded = 0 }  # if only some patients face this decision"
        )
        lines += [
            '# probabilities = "equal"  # if randomised equally; otherwise they are estimated',
            "# tailoring = []  # the covariates that the rule may use; by default all",
        ]
        start = end + 1
    if later := [name for name in names[start:] if name in usable]:
        lines += ["", f"# Left out, since they follow the last treatment: {_toml(later)}"]
    return lines


def _long(frame: pd.DataFrame, id: str, treatments: list[str], usable: list[str]) -> list[str]:
    visit = next(filter(_VISIT.fullmatch, frame.columns), "")
    others = [name for name in usable if name not in (visit, *treatments)]
    treatment = treatments[0] if len(treatments) == 1 else treatments or ""
    changes = frame.groupby(id)[others].nunique().gt(1).any()
    return [
        "",
        "[long]  # the id repeats, so each row is taken to be a visit",
        f"visit = {_toml(visit)}  # the column that numbers each patient's visits",
        f"treatment = {_toml(treatment)}  # guess",
        f"baseline = {_toml([name for name in others if not changes[name]])}  # guess",
        f"covariates = {_toml([name for name in others if changes[name]])}  # guess",
        '# reward = ""  # a column earned after each visit\'s treatment',
        '# window = 2  # how many earlier visits a history keeps, or "all"',
        '# probabilities = "equal"  # if randomised equally; otherwise they are estimated',
    ]


def _eligible(frame: pd.DataFrame, treatment: str, earlier: list[str]) -> dict[str, Any]:
    """A column whose values tell exactly who has a treatment."""
    if not treatment:
        return {}
    cells = frame[treatment]
    treated = cells.notna() & ~cells.astype(str).str.casefold().isin(spelling.MARKERS)
    for name in earlier if not treated.all() else ():
        inside = frame.loc[treated, name]
        if inside.nunique() <= 3 and (frame[name].isin(inside.dropna()) == treated).all():
            values = _labels(inside)
            return {name: values[0] if len(values) == 1 else values}
    return {}


def _is_covariate(cells: "pd.Series[Any]") -> bool:
    levels = cells.nunique()
    few = levels <= min(MAX_LEVELS, len(cells) / 2)
    return levels > 1 and (cells.dtype.kind in "fiub" or (cells.dtype.kind not in "mM" and few))


def _suspect_codes(cells: "pd.Series[Any]") -> list[int]:
    """The usual missing codes, where they lie well outside the other values."""
    rest = cells[~cells.isin(_USUAL_CODES)].dropna().astype(float)
    if rest.nunique() <= _MOST_OPTIONS:
        return []
    present = [code for code in _USUAL_CODES if (cells == code).any()]
    return [code for code in present if code < 0 <= rest.min() or code > 2 * rest.max() > 0]


def _summary(cells: "pd.Series[Any]") -> str:
    blank = f"; {cells.isna().sum():,} blank" if cells.isna().any() else ""
    if cells.dtype.kind in "fiu" and cells.nunique() > 5:
        return f"numbers from {cells.min():g} to {cells.max():g}{blank}"
    count = cells.nunique()
    if count > 5:
        # A study file is passed around more freely than the data, so names and ids stay out of it.
        return f"{count:,} different values{blank}"
    return listing(_labels(cells)) + blank if count else "all blank"


def _labels(cells: "pd.Series[Any]") -> list[Any]:
    return sorted(map(as_label, cells.dropna().unique()), key=natural_key)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        bare = re.compile(r"[A-Za-z0-9_-]+").fullmatch
        pairs = (f"{k if bare(k) else _toml(k)} = {_toml(v)}" for k, v in value.items())
        return "{ " + ", ".join(pairs) + " }"
    if isinstance(value, Iterable) and not isinstance(value, str):
        return "[" + ", ".join(map(_toml, value)) + "]"
    # JSON's strings, numbers and booleans are TOML's, but for one control character.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
