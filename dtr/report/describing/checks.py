"""Diagnostics, each table with a line on how to read it."""

import pandas as pd

from dtr.inference import diagnostics
from dtr.inference.diagnostics import Check
from dtr.report.blocks import Document, Paragraph, Table, listed
from dtr.report.numbers import headed, number, tabulate

_MOST_COVARIATES = 8

_TABLES = {
    diagnostics.FLOW: ("flow", "Losses and deaths accumulate down the table."),
    diagnostics.COUNTS: ("counts", ""),
    diagnostics.PROBABILITIES: (
        "probabilities",
        "A very small p says that treatment was not assigned as the study declares, and raises a "
        "warning. Among several tests, one under 0.05 is common.",
    ),
    diagnostics.OVERLAP: (
        "overlap",
        "Smallest, median and largest are patients' probabilities of the option. Rare counts "
        "those who had hardly any chance of it.",
    ),
    diagnostics.BALANCE: (
        "balance",
        "The largest standardised difference between options, before and after weighting.",
    ),
    diagnostics.FIT: (
        "fit",
        "Explained is the share of squared error that the model removes, on held-out patients.",
    ),
    diagnostics.FOLLOWERS: (
        "followers",
        "Patients whose treatments so far agree with the policy, and their inverse probability "
        "weights.",
    ),
}


def check(result: Check, policy: str = "the policy") -> Document:
    tables = [_table(title, frame, policy) for title, frame in result.tables.items()]
    warnings = listed("Warnings", result.warnings, "warning")
    blocks = [*(warnings or [Paragraph("These checks raise no warning.", "strong")]), *tables]
    frames = dict(zip((table.name for table in tables), result.tables.values(), strict=True))
    return Document("Checks of the study", blocks, frames, result.notes, warnings=result.warnings)


def _table(title: str, frame: pd.DataFrame, policy: str) -> Table:
    name, footnote = _TABLES.get(title, (title, ""))
    shown = frame.copy()
    if title == diagnostics.FLOW:
        shown = shown.where(shown > 0).dropna(axis=1, how="all")
        footnote *= not shown.columns.intersection(["lost", "died"]).empty
    if title == diagnostics.BALANCE and len(frame):
        stages = frame.groupby("stage", sort=False)
        shown = pd.concat(rows.nlargest(_MOST_COVARIATES, "weighted") for _, rows in stages)
        if len(shown) < len(frame):
            footnote += f" Shown: each stage's {_MOST_COVARIATES} least balanced after it."
    for column in shown.columns.intersection(["unweighted", "weighted", "explained"]):
        shown[column] = [number(cell, 2) for cell in shown[column]]
    if title == diagnostics.FOLLOWERS:
        title = f"{title} of {policy}"
    if "p" in shown:
        shown["p"] = ["<0.001" if p < 0.001 else number(p, 3) for p in shown["p"]]
    keys = [
        key for key in ("history", "option", "covariate", "hypothesis", "model") if key in shown
    ]
    if keys:
        shown = shown.astype(dict.fromkeys(keys, str)).set_index(keys, append=True)
    shown = headed(shown).rename(columns={"P": "p", "Df": "df", "Chi square": "Chi-square"})
    return tabulate(name, title, shown, footnote)
