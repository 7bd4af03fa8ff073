"""Who followed a policy, and what their weights are."""

from collections.abc import Sequence

import numpy as np

from dtr.data.study import Study
from dtr.data.support import rarity
from dtr.errors import OverlapError
from dtr.nuisance.cross_fitting import Nuisance
from dtr.numerics.arrays import Bools, Floats, Ints, best_open, pick

MOST_UNSUPPORTED = 0.10
FEWEST_EFFECTIVE = 20
FEWEST_EVENTS = 5


def feasible(study: Study, decisions: Sequence[Ints]) -> list[Ints]:
    """The decisions, after refusing any option that is closed to a patient who followed so far.

    For patients who have already left the policy a closed option is replaced by an open one: they
    say nothing about its value, and only have to be carried through the outcome models.
    """
    following, result = np.ones(len(study), dtype=bool), []
    for data, schema, chosen in zip(study.decisions, study.schema.stages, decisions, strict=True):
        closed = (chosen < 0) | ~data.open[np.arange(len(data)), chosen]
        if (bad := closed & following[data.rows]).any():
            option = chosen[bad][0]
            if option < 0:
                raise OverlapError(
                    f"The policy gives no option to {bad.sum():,} patients who face stage "
                    f"{data.name!r}. Make it cover everyone who is eligible, blanks included."
                )
            why = "; ".join(schema.restrictions()) or "its declared probability is 0"
            raise OverlapError(
                f"At stage {data.name!r} the policy gives {data.treatment.labels[option]!r} to "
                f"{(bad & (chosen == option)).sum():,} patients of a kind who practically never "
                f"received it ({why}), so the data say nothing of its value. Give them an option "
                "that such patients did receive."
            )
        result.append(np.where(closed, best_open(np.zeros(1), data.supported), chosen))
        following[data.rows] &= chosen == data.received
    return result


def inverse_weights(nuisance: Nuisance, decisions: Sequence[Ints]) -> list[Floats]:
    """Each patient's inverse probability of having followed, after each decision and at the end."""
    study = nuisance.study
    weights, path = np.ones(len(study)), []
    for k, points in enumerate(study.checkpoints):
        for point in points:
            weights[point.data.rows] *= point.stayed / nuisance.staying(k, point)
        if k < len(decisions):
            data = study.decisions[k]
            _refuse_thin_support(nuisance, k, decisions[k], weights[data.rows] > 0)
            chance = pick(nuisance.propensities(k), data.received)
            weights[data.rows] *= (decisions[k] == data.received) / chance
        path.append(weights.copy())
    return path


def effective_size(weights: Floats) -> float:
    """Kish's effective sample size."""
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0


def following_size(weights: Floats) -> tuple[float, float]:
    """The number of followers and their effective size, averaged over rounds × patients weights."""
    return float((weights > 0).sum(axis=1).mean()), float(
        np.mean(list(map(effective_size, weights)))
    )


def unreliability(weights: Floats, patients: int) -> list[str]:
    """Why an estimate with these weights is unreliable, if it is."""
    followers, size = following_size(weights)
    if size >= max(FEWEST_EFFECTIVE, min(0.01 * patients, 200)):
        return []
    return [
        f"This estimate is unreliable: only {followers:,.0f} of {patients:,} patients followed the "
        f"policy throughout, with an effective sample size of {size:,.0f}. It leans on a few large "
        "weights and on the outcome model."
    ]


def few_events(study: Study, weights: Floats) -> list[str]:
    """The same where nearly all followers share one outcome, which makes an interval too short."""
    total = study.rewards.sum(axis=0) + study.final
    usual = np.median(total[weights.any(axis=0)])
    events = ((weights > 0) & (total != usual)).sum(axis=1).mean()
    if events >= FEWEST_EVENTS:
        return []
    return [
        f"This estimate is unreliable: only {events:.0f} of the patients who followed the policy "
        f"had an outcome other than {study.sign * usual + 0:g}, too few for a valid interval."
    ]


def _refuse_thin_support(nuisance: Nuisance, k: int, chosen: Ints, following: Bools) -> None:
    data = nuisance.study.decisions[k]
    rare = rarity(data.n_options)
    thin = (pick(nuisance.raw_propensities(k), chosen) < rare)[following]
    # The edge of an excluded tail lies a little inside the rare patients, so it has more room.
    excluded = ~data.supported[np.arange(len(data)), chosen][following]
    count = max(
        thin.sum() * (thin.sum() > MOST_UNSUPPORTED * len(thin)),
        excluded.sum() * (excluded.sum() > 0.25 * len(thin)),
    )
    if count >= 5:
        raise OverlapError(
            f"At stage {data.name!r}, for {count:,} of {len(thin):,} patients the policy gives an "
            f"option that such patients received under {rare:.1%} of the time. Its value would "
            "rest on extrapolation. Restrict the policy or the study to where the options overlap."
        )
