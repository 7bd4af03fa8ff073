"""A random forest as plain arrays, so that it can be saved without pickle."""

from typing import Any

import numpy as np

from dtr.numerics.arrays import Floats, Ints
from dtr.plain import Plain, plain


@plain
class Forest(Plain):
    """The nodes of all trees, end to end. A leaf has `left` of -1; `values` is nodes × outputs."""

    roots: Ints
    column: Ints
    threshold: Floats
    left: Ints
    right: Ints
    values: Floats

    @classmethod
    def fit(
        cls, matrix: Floats, target: Floats, weights: Floats, trees: int, seed: int, **growth: Any
    ) -> "Forest":
        """Bagged scikit-learn regression trees of `target` (rows × outputs); no blanks.

        The trees are grown directly because scikit-learn's ensemble costs more to start than small
        fits need. `growth` goes to `DecisionTreeRegressor`.
        """
        import sklearn
        from sklearn.tree import DecisionTreeRegressor

        rng, n = np.random.default_rng(seed), len(matrix)
        single = np.column_stack([matrix, np.zeros(n)]).astype(np.float32)
        grown = []
        with sklearn.config_context(skip_parameter_validation=True):
            for _ in range(trees):
                # Past this many rows a tree, time grows with no gain in accuracy.
                rows = rng.integers(n, size=min(n, 10_000))
                tree = DecisionTreeRegressor(random_state=int(rng.integers(2**31)), **growth)
                grown.append(tree.fit(single[rows], target[rows], weights[rows], False).tree_)
        roots = np.cumsum([0] + [tree.node_count for tree in grown[:-1]])

        def joined(name: str) -> Any:
            return np.concatenate([getattr(tree, name) for tree in grown])

        offset = np.repeat(roots, [tree.node_count for tree in grown])
        left = np.where(joined("children_left") < 0, -1, joined("children_left") + offset)
        right, values = joined("children_right") + offset, joined("value")[:, :, 0]
        return cls(roots, joined("feature"), joined("threshold"), left, right, values)

    @property
    def uses(self) -> Ints:
        return np.unique(self.column[self.left >= 0])

    def predict(self, matrix: Floats) -> Floats:
        from dtr.numerics._walk import add_leaves

        single = np.ascontiguousarray(matrix, dtype=np.float32)
        totals = np.zeros((len(matrix), self.values.shape[1]))
        nodes = self.column, self.threshold, self.left, self.right, self.values
        add_leaves(single, self.roots, *nodes, totals)
        return totals / len(self.roots)
