"""What a simulation found."""

import pandas as pd

from dtr.display import Displayed
from dtr.interfaces.scenario import Scenario
from dtr.plain import plain


@plain
class Simulation(Displayed):
    """The true values that several methods reached on the same draws.

    records: a row for each replication and method, with its value, its metrics, the CPU seconds
        of its fit, and the `error` if it failed.
    """

    scenario: Scenario
    n: int
    replications: int
    seed: int
    optimum: float | None
    metrics: tuple[str, ...]
    records: pd.DataFrame

    def __repr__(self) -> str:
        return f"Simulation({self.scenario.name}; n={self.n:,}; {self.replications:,} replications)"

    def to_frame(self) -> pd.DataFrame:
        """A row a method: means with Monte Carlo standard errors, median seconds, and failures."""
        methods = self.records.groupby("method", sort=False)
        value = methods["value"]
        columns = {"value": value.mean(), "se": value.sem(), "sd": value.std()}
        for name in self.metrics:
            columns |= {name: methods[name].mean(), f"{name} se": methods[name].sem()}
        columns |= {"seconds": methods["seconds"].median(), "failed": methods["error"].count()}
        return pd.DataFrame(columns)

    @property
    def notes(self) -> tuple[str, ...]:
        failures = self.records.dropna(subset="error").groupby("method", sort=False)
        return tuple(
            f"{method} failed in {len(rows):,} of {self.replications:,} replications, which its "
            f"means leave out. In replication {rows.replication.iloc[0]}: {rows.error.iloc[0]}"
            for method, rows in failures
        )
