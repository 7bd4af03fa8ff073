"""Learnt policies: their rules, how stable those are, and their coefficients and gains."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from dtr.inference.coefficients import Coefficients
from dtr.inference.gains import Gains
from dtr.inference.stability import Stability
from dtr.interfaces.method import LearntPolicy
from dtr.interfaces.rule import Outline
from dtr.report.blocks import Block, Document, Heading, Paragraph, Table
from dtr.report.numbers import estimate_columns, headed, share, tabulate
from dtr.report.words import direction

_MOST_GAINS = 100
_FALLBACK = re.compile(r"if ((that|its) option is not|no option named is) open, give ")


def policy(result: LearntPolicy) -> Document:
    schema, table = result.schema, counts(result)
    blocks: list[Block] = [
        Paragraph(f"Outcome: {direction(schema.outcome, schema.better)}."),
        Heading("Rules"),
        *outlines(result),
        recommended({"Patients": table}),
    ]
    if trees := list(filter(None, (shares(result, k) for k in range(len(result.rules))))):
        blocks += [Heading("Patients sent to each node"), *trees]
    facts = {"method": result.method.name, "rules": rule_facts(result)}
    title = f"Policy learnt by {result.method.name}"
    return Document(title, blocks, {"recommended": table}, result.notes, facts)


def outlines(result: LearntPolicy) -> list[Outline]:
    """Where every option is open to everyone, what a rule would do otherwise is left out."""
    found = []
    for k, stage in enumerate(result.schema.stages, 1):
        outline, options = result.outline(stage.name), len(stage.treatment.labels)
        if not stage.restrictions() and all(len(menu.options) == options for menu in stage.menus):
            outline = _without_fallbacks(outline)
        found.append(Outline(f"Stage {k}: {outline.text}", outline.children))
    return found


def _without_fallbacks(outline: Outline) -> Outline:
    kept = (child for child in outline.children if not _FALLBACK.match(child.text))
    text = re.sub(r" \(if it is not open: .*\)$", "", outline.text)
    return Outline(text, tuple(map(_without_fallbacks, kept)))


def shares(result: LearntPolicy, k: int) -> Outline | None:
    """The patients sent to each node of stage k's hierarchy, if it has one."""
    stage = result.schema.stages[k]
    if (tree := stage.hierarchy) is None:
        return None
    sent = tree.membership(stage.treatment.labels) @ result.counts[k]

    def under(node: int) -> Outline:
        count = " ".join(share(sent[node], sent[0]).split())
        name = tree.names[node] if node else stage.name
        return Outline(f"{name}: {count}", tuple(map(under, tree.children[node])))

    return under(0)


def rule_facts(result: LearntPolicy) -> dict[str, Any]:
    return {stage: str(result.outline(stage)) for stage in result.schema.names}


def counts(result: LearntPolicy) -> pd.DataFrame:
    rows = [
        (stage.name, stage.treatment.labels[j], patients[j])
        for stage, patients in zip(result.schema.stages, result.counts, strict=True)
        for j in stage.treatment.order
    ]
    table = pd.DataFrame(rows, columns=["stage", "option", "patients"], dtype=object)
    return table.astype({"patients": int}).set_index(["stage", "option"])


def recommended(tables: Mapping[str, pd.DataFrame]) -> Table:
    """A column for each table of `counts`."""
    cells: dict[tuple[str, str], dict[str, str]] = {}
    for name, table in tables.items():
        totals = table["patients"].groupby(level="stage").transform("sum")
        for (stage, option), patients, total in zip(
            table.index, table["patients"], totals, strict=True
        ):
            cells.setdefault((stage, str(option)), {})[name] = share(patients, total)
    index = pd.MultiIndex.from_tuples(list(cells), names=["Stage", "Option"])
    footnote = "Among the training patients who faced each decision, given their real histories."
    shown = pd.DataFrame(list(cells.values()), index)
    return tabulate("recommended", "Who is recommended what", shown, footnote)


def stability(result: Stability) -> Document:
    frame = result.to_frame()
    shown = frame[["in_rule"]].assign(refits_using_it=[f"{s:.0%}" for s in frame["share"]])
    title = "How often the variables recur"
    blocks: list[Block] = (
        [tabulate("stability", title, headed(shown))]
        if len(frame)
        else [Heading(title), Paragraph("Neither the rule nor any refit uses a variable.")]
    )
    facts = {"agreement": result.agreement}
    return Document("Stability of the rules", blocks, {"stability": frame}, result.notes, facts)


def coefficients(result: Coefficients) -> Document:
    frame, tables = result.to_frame(), []
    for (stage, part), rows in frame.groupby(["stage", "part"], sort=False):
        rows = rows.droplevel("stage")
        shown = estimate_columns(rows, "Estimate", result.level, one_scale=False)
        versus = list(dict.fromkeys(str(option) for option in rows["versus"]))
        footnote = f"{rows['interval'].iloc[0].capitalize()} intervals."
        if len(versus) > 1:
            shown["Versus"] = [str(option) for option in rows["versus"]]
        elif versus[0]:
            footnote = f"Options are set against {versus[0]}. {footnote}"
        title = f"Stage {stage}: {part} terms"
        tables.append(tabulate("coefficients", title, shown.rename_axis("Term"), footnote))
    outcome = Paragraph(f"In the units of {direction(result.outcome, result.better)}.")
    title = f"Coefficients of {result.method}"
    return Document(title, [outcome, *tables], {"coefficients": frame}, result.notes)


def gains(result: Gains) -> Document:
    frame = result.to_frame()
    first = frame.head(_MOST_GAINS)
    shown = estimate_columns(first, "Gain", result.level)
    reference = first["versus"].to_numpy() == first.index.get_level_values("option").to_numpy()
    shown.loc[reference] = ["reference", "", ""]
    shown["Recommended"] = ["yes" * given for given in first["recommended"].tolist()]
    cut = f"The first {len(first)} of {len(frame):,} rows; CSV and JSON hold them all."
    blocks: list[Block] = [
        Paragraph(
            f"Expected change in {direction(result.outcome, result.better)}, from the reference."
        ),
        tabulate(
            "gains",
            "",
            shown.rename_axis(index={"option": "Option"}),
            cut * (len(first) < len(frame)),
        ),
    ]
    title = f"Gains at {result.stage}, by {result.method}"
    return Document(title, blocks, {"gains": frame}, result.notes)
