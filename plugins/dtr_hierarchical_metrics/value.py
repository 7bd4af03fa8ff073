"""The paper's empirical value, which averages over the layers of the tree."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from dtr import SettingError, Study
from dtr.extend import Floats, Ints, Metric, configuration


@configuration
class LayerValue(Metric):
    """The outcome averaged over every layer at which a patient's treatment matches the policy's.

    It is sum(w R) / sum(w), where w adds 1 / Pr(node | x) over the nodes that the received and the
    recommended paths share. A patient who got the right branch and the wrong leaf counts, so this
    is not the policy's mean outcome.
    """

    name: ClassVar[str] = "layer-value"

    def applies(self, study: Study) -> bool:
        return len(study.decisions) == 1 and study.decisions[0].hierarchy is not None

    def measure(
        self,
        study: Study,
        decisions: Sequence[Ints],
        propensities: Sequence[Floats],
        optimum: Sequence[Ints] | None,
    ) -> float:
        data = study.decisions[0]
        if data.hierarchy is None or not self.applies(study):
            raise SettingError(f"The metric {self.name!r} needs a single stage with a hierarchy.")
        paths = data.hierarchy.membership(data.treatment.labels).T[:, 1:]
        chances = data.hierarchy.node_propensities(propensities[0], data.treatment.labels)[:, 1:]
        shared = paths[data.received] & paths[decisions[0]]
        weights = data.weights * (1 / np.where(shared, chances, np.inf)).sum(axis=1)
        if not weights.any():
            return float("nan")
        return study.sign * float(np.average(study.total[data.rows], weights=weights))
