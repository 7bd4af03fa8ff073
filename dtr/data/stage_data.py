"""One stage's patients as arrays: what models are fitted to."""

import attrs
import numpy as np

from dtr.data.features import Column, Features
from dtr.data.hierarchy import Hierarchy
from dtr.numerics.arrays import Bools, Floats, Ints
from dtr.plain import plain


@plain
class StageData:
    """The patients who faced one decision and whose treatment is recorded.

    rows: their positions in the study.
    features: the whole history; a rule sees only the `tailoring` columns of it.
    received: each patient's option, as a position in `treatment.levels`.
    open: patients × options, what could have been received.
    supported: the open options that such patients did receive, and so may be recommended.
    known: the assignment probabilities, where the study declares them.
    """

    treatment: Column
    rows: Ints
    features: Features
    received: Ints
    open: Bools
    supported: Bools
    weights: Floats
    known: Floats | None = None
    tailoring: tuple[int, ...] = ()
    hierarchy: Hierarchy | None = None

    @classmethod
    def of(
        cls, treatment: Column, rows: Ints, features: Features, received: Ints, weights: Floats
    ) -> "StageData":
        """A stage at which every option is open to everyone."""
        open = np.ones((len(rows), len(treatment.labels)), dtype=bool)
        return cls(treatment, rows, features, received, open, open, weights)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def name(self) -> str:
        return self.treatment.name

    @property
    def n_options(self) -> int:
        return len(self.treatment.labels)

    @property
    def rule_features(self) -> Features:
        return self.features.select(self.tailoring)

    def take(self, members: Ints | Bools) -> "StageData":
        """Some of these patients; `rows` still points into the same study."""
        if members.dtype == bool:
            if members.all():
                return self
            members = np.flatnonzero(members)
        return attrs.evolve(
            self,
            rows=self.rows[members],
            features=self.features.take(members),
            received=self.received[members],
            open=self.open.take(members, axis=0),
            supported=self.supported.take(members, axis=0),
            weights=self.weights[members],
            known=None if self.known is None else self.known.take(members, axis=0),
        )


@plain
class Checkpoint:
    """A point at which patients could be lost: a stage whose options are "lost" and "stayed".

    Under censoring, `duration` is how long each patient was then at risk.
    """

    data: StageData
    duration: Floats | None = None

    @property
    def stayed(self) -> Bools:
        return self.data.received.astype(bool)

    def take(self, members: Ints | Bools) -> "Checkpoint":
        duration = None if self.duration is None else self.duration[members]
        return Checkpoint(self.data.take(members), duration)
