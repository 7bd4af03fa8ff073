"""The sandwich covariance of a stage's parameters."""

import numpy as np

from dtr.blips.equations import Equations
from dtr.numerics.arrays import Floats, Ints
from dtr.plain import plain

# Up to this many clusters, each one's whole leverage is corrected for; beyond it, its patients'.
_FEW_CLUSTERS = 200
_SINGULAR = 1e-7


@plain
class Sandwich:
    """The covariance `root @ root.T`, from `units` independent patients or clusters.

    blind: directions, one a column, that a single unit decides. It leaves no residual along them,
        so their variance would pass for 0.
    """

    root: Floats
    blind: Floats
    units: int

    @classmethod
    def of(cls, stage: Equations, clusters: Ints | None, corrected: bool) -> "Sandwich":
        """Propensities and dropout weights count as known, which is exact or conservative.

        If `corrected`, a unit's influence is the change that leaving it out would make (HC3, and
        for clusters Mancl and DeRouen 2001).
        """
        design, pull, residuals = stage.rows()
        count, slack = design.shape[1], 1 - np.einsum("ij,ij->i", design, pull)
        alone = abs(slack) < _SINGULAR
        blind = [pull[alone] / np.linalg.norm(pull[alone], axis=1, keepdims=True)]
        members = None if clusters is None else np.unique(clusters, return_inverse=True)[1]
        units = len(design) if members is None else int(members.max()) + 1
        few = members is not None and units <= _FEW_CLUSTERS
        if corrected and not few:
            residuals = residuals / np.where(alone, np.inf, slack)
        influence = pull * residuals[:, None]
        if members is not None:
            totals = np.zeros((units, count))
            np.add.at(totals, members, influence)
            influence = totals
        for unit in range(units if few else 0):
            others = np.eye(count) - pull[members == unit].T @ design[members == unit]
            left, sizes, right = np.linalg.svd(others)
            kept = sizes > _SINGULAR
            blind.append(right[~kept])
            if corrected:
                influence[unit] = (influence[unit] @ left[:, kept] / sizes[kept]) @ right[kept]
        factor = 1 if corrected else units / max(units - 1, 1)
        values, vectors = np.linalg.eigh(factor * influence.T @ influence)
        return cls(vectors * np.sqrt(values.clip(0)), np.vstack(blind).T, units)
