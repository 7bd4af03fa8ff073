"""Scoring policies on patients who did not teach them.

Sequential validation deals the patients into blocks, learns from the earlier blocks and scores the
next. Each block leads once, so every patient is scored equally often: once for each size of
training set. Ordinary cross-fitting keeps only the largest size, and its intervals are too short
when effects are weak, because each fold's luck then feeds the others' policies.

One order of the blocks is a martingale. Averaging the orders lets blocks feed each other again, but
averaging the sizes more than makes up for it from four blocks on: with no effect, a thresholded
rule's variance is 0.97 of the one reported. With k < 4 blocks it can be 1.6 times that, so they get
the variance of a single order, which is k / (k − 1) times larger and bounds that of any average.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Literal, TypeAlias

import attrs
import numpy as np

from dtr.data.study import Study
from dtr.errors import DataError
from dtr.interfaces.evaluation import Contributions, Evaluator, Scorer
from dtr.interfaces.policy import Policy
from dtr.interfaces.settings import Part, configuration, setting
from dtr.numerics.arrays import Bools, Ints
from dtr.parallel import run
from dtr.plain import plain
from dtr.scoring.following import feasible

Learner: TypeAlias = Callable[[Study, Bools], Policy]
Candidate: TypeAlias = Policy | Learner


@configuration
class Validation(Part):
    """How a learnt policy is kept apart from the patients who score it."""

    name = "validation"

    validation: Literal["auto", "sequential", "cross-fit", "held-out"] = setting(
        default="auto",
        help='"auto" scores a learnt policy as it stands on new patients, and refits it by '
        'sequential validation on those who taught it. "held-out" vouches that they are new.',
    )
    blocks: int | None = setting(
        default=None,
        minimum=2,
        maximum=20,
        help="Blocks of patients. Default: 4, or 5 to cross-fit.",
    )
    shuffles: int | None = setting(
        default=None,
        minimum=1,
        help="Shuffles to average over. Default: 2 up to 1,000 patients, then 1.",
    )

    def splits(self, study: Study, seed: int) -> list[Ints]:
        """Each shuffle's block for every patient; fewer blocks if a stage is too small for them."""
        sequential = self.validation != "cross-fit"
        shuffles = self.shuffles or (2 if sequential and len(study) <= 1000 else 1)
        seeds = [seed, *np.random.SeedSequence(seed).generate_state(shuffles - 1).tolist()]
        for count in range(self.blocks or (4 if sequential else 5), 1, -1):
            splits = [study.folds(count, one) for one in seeds]
            sizes = [
                np.bincount(s[d.rows], minlength=s.max() + 1)
                for s in splits
                for d in study.decisions
            ]
            if min(size.min() for size in sizes) >= 5:
                return splits
        raise DataError(
            "A stage has too few patients, or has them in too few clusters, to learn from some and "
            "score the rest: each half needs 5. Drop that stage, or evaluate a fixed policy."
        )

    def describe(self, splits: Sequence[Ints]) -> str:
        blocks, n = int(splits[0].max()) + 1, len(splits[0])
        if self.validation == "cross-fit":
            return f"cross-fitting in {blocks} folds"
        sizes = f"{n // blocks:,} to {n - n // blocks:,} patients"
        shuffles = f"{len(splits)} shuffle{'s' * (len(splits) > 1)}"
        return f"sequential validation on {sizes} ({blocks} blocks, {shuffles})"


@plain
class Scored:
    """A candidate's held-out contributions and decisions; every array has a row for each round.

    inflation, notes: a factor on the variance, and warnings, that the way of validating calls for.
    """

    contributions: Contributions
    decisions: tuple[Ints, ...] = ()
    inflation: float = 1.0
    notes: tuple[str, ...] = ()

    @classmethod
    def once(cls, scorer: Scorer, decisions: Sequence[Ints]) -> "Scored":
        arrays = attrs.astuple(scorer.score(decisions), recurse=False)
        return cls(Contributions(*(a[None] for a in arrays)), tuple(d[None] for d in decisions))


def decisions_of(policy: Policy, study: Study) -> list[Ints]:
    return feasible(study, [policy.decide(study, k) for k in range(len(study.decisions))])


def narrowed(decisions: Sequence[Ints], study: Study, view: Study) -> list[Ints]:
    """Decisions for a view of the study in which fewer patients face them."""
    pairs = zip(decisions, study.decisions, view.decisions, strict=True)
    return [
        d if len(d) == len(part) else d[np.searchsorted(whole.rows, part.rows)]
        for d, whole, part in pairs
    ]


def validate(
    study: Study,
    candidates: Mapping[str, Candidate],
    evaluator: Evaluator,
    splits: Sequence[Ints],
    sequential: bool,
    seed: int,
    workers: int | None,
    views: Sequence[Study] = (),
) -> dict[str, list[Scored] | Exception]:
    """Every candidate on the same splits, scored in each view (by default, the study itself)."""
    views, blocks = views or [study], int(splits[0].max()) + 1
    sizes = range(1, blocks) if sequential else [blocks - 1]
    jobs = [(split, block) for split in splits for block in range(blocks)]
    work = partial(_score_block, study, views, candidates, evaluator, sizes, seed)
    results = run(work, jobs, "Validating", workers)
    gathered: dict[str, list[Scored] | Exception] = {}
    for name, candidate in candidates.items():
        parts = [result[name] for result in results]
        if failures := [part for part in parts if isinstance(part, Exception)]:
            gathered[name] = failures[0]
            continue
        done = [part for part in parts if not isinstance(part, Exception)]
        each = [_stitched(view, splits, [part[v] for part in done]) for v, view in enumerate(views)]
        learnt = not isinstance(candidate, Policy)
        gathered[name] = [_as_refitted(one, blocks, sequential) if learnt else one for one in each]
    return gathered


def _as_refitted(scored: Scored, blocks: int, sequential: bool) -> Scored:
    if sequential:
        return attrs.evolve(scored, inflation=blocks / (blocks - 1) if blocks < 4 else 1.0)
    note = "Cross-fitted intervals are too short when treatment effects are weak."
    return attrs.evolve(scored, notes=(note,))


def _score_block(
    study: Study,
    views: Sequence[Study],
    candidates: Mapping[str, Candidate],
    evaluator: Evaluator,
    sizes: Sequence[int],
    seed: int,
    job: tuple[Ints, int],
) -> dict[str, list[list[Scored]] | Exception]:
    """For each candidate and view, the block's scores under each size of training set."""
    split, block = job
    behind = (block - split) % (split.max() + 1)
    scorers = [evaluator.prepare(view, seed, behind == 0) for view in views]
    # Refits often agree, and the best fixed regime nearly always does.
    seen: dict[bytes, list[Scored]] = {}

    def score(policy: Policy) -> list[Scored]:
        decisions = decisions_of(policy, study)
        key = b"".join(d.astype(np.int8).tobytes() for d in decisions)
        if key not in seen:
            pairs = zip(scorers, views, strict=True)
            seen[key] = [Scored.once(s, narrowed(decisions, study, view)) for s, view in pairs]
        return seen[key]

    results: dict[str, list[list[Scored]] | Exception] = {}
    for name, candidate in candidates.items():
        try:
            if isinstance(candidate, Policy):
                rounds = [score(candidate)] * len(sizes)
            else:
                rounds = [
                    score(candidate(study, (behind > 0) & (behind <= size))) for size in sizes
                ]
            results[name] = [list(view) for view in zip(*rounds, strict=True)]
        except Exception as error:
            results[name] = error
    return results


def _stitched(study: Study, splits: Sequence[Ints], jobs: Sequence[Sequence[Scored]]) -> Scored:
    """Each patient's entries from the job that held them out. Corrections add up over jobs."""
    blocks, rounds = len(jobs) // len(splits), []
    for s, split in enumerate(splits):
        for parts in zip(*jobs[s * blocks : (s + 1) * blocks], strict=True):
            each = [attrs.asdict(part.contributions, recurse=False) for part in parts]
            arrays = {name: np.choose(split, [one[name][0] for one in each]) for name in each[0]}
            arrays["correction"] = np.sum([one["correction"][0] for one in each], axis=0)
            decisions = [
                np.choose(split[data.rows], [part.decisions[k][0] for part in parts])
                for k, data in enumerate(study.decisions)
            ]
            rounds.append((arrays, decisions))
    stacked = {name: np.array([arrays[name] for arrays, _ in rounds]) for name in rounds[0][0]}
    return Scored(
        Contributions(**stacked), tuple(map(np.array, zip(*(d for _, d in rounds), strict=True)))
    )
