"""Estimated and simulated values."""

import pandas as pd

from dtr.inference.curves import SurvivalCurve
from dtr.inference.embedded import EmbeddedRegimes
from dtr.inference.estimate import Estimate
from dtr.inference.subgroups import Subgroups
from dtr.report.blocks import Block, Document, Paragraph
from dtr.report.numbers import decimals, differences, estimate_columns, number, tabulate
from dtr.report.words import attributed, counted, direction, mean_of, sentence, settings_text
from dtr.simulation.result import Simulation

_MOST_PAIRS = 28


def estimate(result: Estimate) -> Document:
    frame = result.to_frame()
    shown = estimate_columns(frame, "Value")
    if result.followers is not None and result.effective_size is not None:
        shown["Followers"] = round(result.followers)
        shown["Effective sample size"] = round(result.effective_size)
    if not result.reliable:
        shown["Remark"] = "unreliable"
    blocks: list[Block] = [Paragraph(sentence(result.estimand)), tabulate("value", "", shown)]
    return Document("Estimate", blocks, {"value": frame}, result.notes)


def regimes(result: EmbeddedRegimes) -> Document:
    frame, pairs = result.to_frame(), result.contrasts()
    place = {name: _letters(k) for k, name in enumerate(frame.index)}
    keys = pd.Index(list(place.values()), name="Key")
    values = estimate_columns(frame, "Value")
    best = pd.DataFrame(
        {
            "Simultaneous": values.pop("Simultaneous"),
            "Followers": frame["followers"].round(),
            "May be best": frame["in_best_set"],
        }
    )
    values.insert(0, "Regime", frame.index)
    if not all(reliable := [result.estimates[name].reliable for name in frame.index]):
        values["Remark"] = ["" if sound else "unreliable" for sound in reliable]
    title = f"{mean_of(result.outcome)} if everyone followed each regime"
    footnote = (
        "With 95% confidence the simultaneous intervals all hold, and with 95% confidence the best "
        "regime is one of those marked yes."
    )
    blocks: list[Block] = [
        Paragraph(f"Outcome: {direction(result.outcome, result.better)}."),
        tabulate("regimes", title, values.set_axis(keys)),
        tabulate("regimes", "Which regime is best", best.set_axis(keys), footnote),
    ]
    if len(pairs) > _MOST_PAIRS:
        blocks.append(
            Paragraph(
                f"`dtr regimes --table contrasts` gives the {len(pairs):,} paired differences."
            )
        )
    contrasts = estimate_columns(pairs, "Difference").set_axis(
        pd.Index([f"{place[a]} minus {place[b]}" for a, b in pairs.index], name="Pair")
    )
    table = tabulate("contrasts", "Paired differences", contrasts)
    shown, spare = ([table], []) if 0 < len(pairs) <= _MOST_PAIRS else ([], [table])
    frames = {"regimes": frame, "contrasts": pairs}
    notes = attributed({place[name]: own.notes for name, own in result.estimates.items()})
    notes += tuple(f"{name}: {why}" for name, why in result.refused.items())
    return Document("Embedded regimes", blocks + shown, frames, notes, spare=tuple(spare))


def _letters(k: int) -> str:
    """A, B, ..., Z, AA, ...: a regime's number would be taken for an arm's code."""
    return (_letters(k // 26 - 1) if k >= 26 else "") + chr(ord("A") + k % 26)


def subgroups(result: Subgroups) -> Document:
    frame = result.to_frame()
    shown = frame[["patients"]].set_axis(["Patients"], axis=1)
    if result.estimates:
        shown = shown.join(estimate_columns(frame.drop(columns="patients"), "Value"))
        shown["Minus observed care"] = differences(frame, "vs_observed")
    footnote = "The 95% intervals of the differences hold for all the groups at once."
    blocks: list[Block] = [
        Paragraph(sentence(result.estimand)),
        tabulate("subgroups", "", shown, footnote),
    ]
    return Document(f"Values by {result.by}", blocks, {"subgroups": frame}, result.notes)


def survival_curve(result: SurvivalCurve) -> Document:
    frame = result.to_frame()
    times = pd.Index([f"{time:.4g}" for time in result.times], name=result.time_name)
    shown = estimate_columns(frame, "Survival").set_axis(times)
    table = tabulate("survival", "", shown, "The intervals are pointwise.")
    blocks: list[Block] = [Paragraph(sentence(result.estimand)), table]
    return Document("Survival curve", blocks, {"survival": frame}, result.notes)


def simulation(result: Simulation) -> Document:
    frame = result.to_frame()
    places = decimals(frame["value"], frame["se"])
    columns = {"value": "True value", "se": "SE", "sd": "SD"}
    shown = {title: [number(cell, places) for cell in frame[key]] for key, title in columns.items()}
    for name in result.metrics:
        means, errors = frame[name], frame[f"{name} se"]
        own = decimals(means, errors)
        shown[name] = [
            f"{number(mean, own)} ({number(error, own)})".replace(" ()", "")
            for mean, error in zip(means, errors, strict=True)
        ]
    shown["Seconds"] = [number(seconds, 3) for seconds in frame["seconds"]]
    shown["Failed"] = [number(failed, 0) for failed in frame["failed"]]
    setting = (
        f"{counted(result.replications, 'replication')} of {counted(result.n, 'patient')}, from "
        f"seed {result.seed}."
    )
    if result.optimum is not None:
        setting += f" The best possible value is {number(result.optimum, places)}."
    footnote = (
        "Means over replications, with their Monte Carlo standard errors. SD is the spread of the "
        "true value between replications. Seconds is the median CPU time of one fit."
    )
    table = pd.DataFrame(shown, frame.index.rename("Method"))
    facts = {key: getattr(result, key) for key in ("n", "replications", "seed", "optimum")}
    return Document(
        f"Simulation of {settings_text(result.scenario)}",
        [Paragraph(setting), tabulate("summary", "", table, footnote)],
        {"summary": frame, "replications": result.records},
        result.notes,
        facts,
        (tabulate("replications", "Replications", result.records),),
    )
