"""A comparison: the values, the paired differences, the verdict and the rules."""

from collections.abc import Iterator

import pandas as pd

from dtr.inference.comparison import BEST_FIXED, OBSERVED, Comparison
from dtr.interfaces.method import LearntPolicy
from dtr.report.blocks import Block, Document, Heading, Paragraph, Table, listed
from dtr.report.describing import policies
from dtr.report.numbers import differences, estimate_columns, tabulate
from dtr.report.words import (
    attributed,
    counted,
    direction,
    evaluator_name,
    favours,
    joined,
    mean_of,
)

BASELINES = {"vs_observed": OBSERVED, "vs_fixed": BEST_FIXED}
LEARNT_FROM_ALL = "Each method's rules are learnt from all the patients."


def comparison(result: Comparison) -> Document:
    return standings(result).then(regimes_learnt(result))


def standings(result: Comparison) -> Document:
    """Everything but the rules."""
    frame = result.to_frame()
    setting = (
        f"{counted(result.patients, 'patient')}. Outcome: "
        f"{direction(result.outcome, result.better)}. "
        f"Evaluator: {evaluator_name(result.evaluator)}."
    )
    blocks = [
        Paragraph(setting),
        _values(result, frame),
        *_differences(result, frame),
        *_metrics(result, frame),
        Paragraph(result.verdict, "strong"),
        *listed("What is estimated", _estimands(result)),
    ]
    facts = {key: getattr(result, key) for key in ("outcome", "better", "patients", "evaluator")}
    facts |= {
        "verdict": result.verdict,
        "helps": result.helps,
        "estimands": {name: estimate.estimand for name, estimate in result.estimates.items()},
    }
    return Document("Comparison of regimes", blocks, {"values": frame}, _notes(result), facts)


def regimes_learnt(result: Comparison) -> Document:
    """Each policy's rules, with policies that agree shown once, and who is recommended what."""
    learnt = learnt_policies(result)
    if not learnt:
        return Document("", ())
    blocks: list[Block] = [Heading("Rules"), Paragraph(LEARNT_FROM_ALL, "quiet")]
    for names, policy in alike(learnt).items():
        blocks += [Heading(joined(names), 2), *policies.outlines(policy)]
    counts = {name: policies.counts(policy) for name, policy in learnt.items()}
    blocks.append(policies.recommended(counts))
    frames = {"recommended": pd.concat(counts, names=["policy"])}
    facts = {"rules": {name: policies.rule_facts(policy) for name, policy in learnt.items()}}
    return Document("", blocks, frames, facts=facts)


def learnt_policies(result: Comparison) -> dict[str, LearntPolicy]:
    return {n: p for n, p in result.policies.items() if isinstance(p, LearntPolicy)}


def alike(learnt: dict[str, LearntPolicy]) -> dict[tuple[str, ...], LearntPolicy]:
    """One policy for each group of names whose rules read the same and recommend the same."""
    groups: dict[object, list[str]] = {}
    for name, policy in learnt.items():
        groups.setdefault((*map(str, policies.outlines(policy)), policy.counts), []).append(name)
    return {tuple(names): learnt[names[0]] for names in groups.values()}


def _values(result: Comparison, frame: pd.DataFrame) -> Table:
    shown = estimate_columns(frame, "Value").rename_axis("Policy")
    remarks = [
        f"failed: {result.errors[name]}" if name in result.errors else "unreliable" * (not reliable)
        for name, reliable in zip(result.names, frame["reliable"], strict=True)
    ]
    if any(remarks):
        shown["Remark"] = remarks
    return tabulate("values", f"{mean_of(result.outcome)} if everyone followed each policy", shown)


def _differences(result: Comparison, frame: pd.DataFrame) -> Iterator[Table]:
    shown = {
        f"Minus {baseline}": differences(frame, key)
        for key, baseline in BASELINES.items()
        if frame[key].notna().any()
    }
    if shown:
        rows = frame[list(BASELINES)].notna().any(axis=1)
        footnote = (
            f"{favours(result.better)} differences favour the policy. The 95% intervals in each "
            "column hold simultaneously."
        )
        table = pd.DataFrame(shown, frame.index)[rows].rename_axis("Policy")
        yield tabulate("values", "Paired differences", table, footnote)


def _metrics(result: Comparison, frame: pd.DataFrame) -> Iterator[Table]:
    if names := list(dict.fromkeys(name for row in result.metrics.values() for name in row)):
        table = frame[names].dropna(how="all").rename_axis("Policy")
        yield tabulate("values", "Other measures, on held-out patients", table)


def _estimands(result: Comparison) -> Iterator[str]:
    """Rows that differ only in the name of their method share a line."""
    rows: dict[str, list[str]] = {}
    for name, estimate in result.estimates.items():
        policy, text = result.policies.get(name), estimate.estimand
        if isinstance(policy, LearntPolicy):
            text = text.replace(f"that {policy.method.name} learns", "that the method learns")
        elif name == BEST_FIXED:
            text = (
                "a regime of the design with no further tailoring, picked on the training sets "
                f'and scored on held-out patients. From all the patients the pick is "{policy}"'
            )
        rows.setdefault(text, []).append(name)
    return (f"{', '.join(names)}: {text}." for text, names in rows.items())


def _notes(result: Comparison) -> tuple[str, ...]:
    """The comparison repeats each estimate's notes under its name; here each is said once."""
    own = {name: estimate.notes for name, estimate in result.estimates.items()}
    repeated = {f"{name}: {note}" for name, notes in own.items() for note in notes}
    general = [note for note in result.notes if note not in repeated]
    learning = {name: policy.notes for name, policy in learnt_policies(result).items()}
    by_row = {
        name: [n for n in (*own.get(name, ()), *learning.get(name, ())) if n not in general]
        for name in own | learning
    }
    return tuple(dict.fromkeys([*general, *attributed(by_row)]))
