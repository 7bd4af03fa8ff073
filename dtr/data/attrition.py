"""Finding groups in which practically nobody was followed up, for whom no weight can stand."""

from collections.abc import Collection, Iterator

from dtr.data.stage_data import Checkpoint
from dtr.data.support import rare_groups
from dtr.numerics.arrays import Bools

MOST_EXTRAPOLATED = 0.2


def unfollowed(
    point: Checkpoint, alive: Bools, treatments: Collection[str], patients: int
) -> Iterator[tuple[str, bool]]:
    """A sentence on each such group, and whether it leaves the study's values undetermined.

    `alive` marks those who did not die first: deaths say nothing of how the survivors fared.
    """
    features = point.data.features
    for group in rare_groups(features, point.stayed, alive):
        inside = group.holds(features)
        lost, size = int((inside & ~point.stayed).sum()), int(inside.sum())
        # Where nearly all die, having no survivors is a result and not a gap.
        if 4 * lost < size:
            continue
        whole_arm = all(features.names[j] in treatments for j in group.uses)
        found = (
            f"Practically nobody for whom {group.text(features.columns)} was followed to the end: "
            f"{lost:,} of {size:,} such patients were lost."
        )
        if whole_arm or lost > MOST_EXTRAPOLATED * patients:
            remedy = "leave them out" if point.duration is None else "shorten the horizon"
            yield f"{found} No one can stand for them, so {remedy}.", True
        else:
            yield f"{found} Their outcomes are extrapolated from other patients'.", False
