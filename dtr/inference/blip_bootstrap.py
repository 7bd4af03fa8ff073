"""The adaptive m-out-of-n bootstrap (Chakraborty, Laber and Zhao 2013).

What goes back a stage is a maximum, which is not smooth where two options tie. There the ordinary
bootstrap is inconsistent, and smaller resamples repair it. With p the share of patients whose best
later options cannot be told apart, m = n^((1 + α(1 − p)) / (1 + α)).
"""

from functools import partial

import numpy as np

from dtr import parallel
from dtr.blips.equations import Equations
from dtr.blips.method import BlipFit, BlipMethod
from dtr.data.study import Study
from dtr.numerics.arrays import Floats

# The paper's pretest: a two-sided normal test at 0.001.
_TIE = 3.2905
_CELLS_A_JOB = 50_000
_DRAWS_A_JOB = 100


def tied_share(stage: Equations, root: Floats) -> float:
    """The share of patients whose two best options are within chance of each other.

    The parameters' covariance is `root @ root.T`.
    """
    matrix, data = stage.layout.matrix, stage.data
    fitted = np.where(data.supported, matrix @ stage.lines(stage.parameters[None])[0].T, -np.inf)
    pairs = np.argsort(fitted, axis=1)[:, -2:] @ [data.n_options, 1]
    errors, tied = stage.directions.seen @ root, np.zeros(len(data), dtype=bool)
    for pair in np.unique(pairs):
        (second, best), rows = divmod(pair, data.n_options), pairs == pair
        error = np.linalg.norm(matrix[rows] @ (errors[best] - errors[second]), axis=1)
        tied[rows] = fitted[rows, best] - fitted[rows, second] <= _TIE * error
    return float(np.average(tied, weights=data.weights))


def resample_size(units: int, tied: float, caution: float) -> int:
    return min(units, int(np.ceil(units ** ((1 + caution * (1 - tied)) / (1 + caution)))))


def count_units(study: Study) -> int:
    """How many clusters, or else patients, there are to resample."""
    return len(study) if study.clusters is None else len(np.unique(study.clusters))


def bootstrap(
    study: Study,
    method: BlipMethod,
    solved: BlipFit,
    size: int,
    draws: int,
    seed: int,
    workers: int | None,
) -> list[Floats]:
    """Each stage's parameters, draws × parameters, in resamples of `size` clusters or patients."""
    batch = min(max(_CELLS_A_JOB // len(study), 1), _DRAWS_A_JOB)
    jobs = [(start, min(batch, draws - start)) for start in range(0, draws, batch)]
    solve = partial(_batch, study, method, solved, size, seed)
    batches = parallel.run(solve, jobs, "Bootstrap", workers)
    return [np.vstack(stage) for stage in zip(*batches, strict=True)]


def _batch(
    study: Study, method: BlipMethod, solved: BlipFit, size: int, seed: int, job: tuple[int, int]
) -> list[Floats]:
    """A resample is a set of weights, so no patient's copies can fall in different folds."""
    (start, draws), units = job, count_units(study)
    drawn = np.random.default_rng([seed, start]).integers(units, size=(draws, size))
    drawn += units * np.arange(draws)[:, None]
    counts = np.bincount(drawn.ravel(), minlength=draws * units).reshape(draws, units)
    if study.clusters is not None:
        counts = counts[:, np.unique(study.clusters, return_inverse=True)[1]]
    weights = counts * study.weights
    if study.has_dropout:
        complete = ~np.isnan(study.final)
        for row in weights:
            if (kept := (row > 0) & complete).any():
                row[kept] = method.completers(study.take(row > 0, row[row > 0])).weights
        weights = weights[:, complete]
    return solved.resolve(weights)
