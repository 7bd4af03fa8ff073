"""How often a rule's variables recur when its method is refitted to resamples."""

from functools import partial

import numpy as np
import pandas as pd

from dtr.data.study import Study
from dtr.display import Displayed
from dtr.errors import SettingError
from dtr.interfaces.method import LearntPolicy, Method
from dtr.learning.entry import learn
from dtr.numerics.arrays import Ints
from dtr.parallel import run
from dtr.plain import plain


@plain
class Stability(Displayed):
    """`agreement` is, by stage, the mean share of patients whose option a refit keeps."""

    table: pd.DataFrame
    agreement: dict[str, float]
    resamples: int

    @property
    def notes(self) -> tuple[str, ...]:
        agree = ", ".join(f"{share:.0%} at {stage}" for stage, share in self.agreement.items())
        return (
            f"From {self.resamples} refits, each to a random two thirds of the patients. The share "
            f"of patients for whom a refit agrees with the rule is {agree}.",
        )

    def to_frame(self) -> pd.DataFrame:
        """A row for each variable that the rule, or any refit, uses."""
        return self.table.copy()


def stability(
    study: Study,
    policy: LearntPolicy | Method | str,
    resamples: int = 30,
    *,
    seed: int = 0,
    workers: int | None = None,
) -> Stability:
    """Refit a policy's method to subsamples. A bootstrap's repeated rows would fool the tuning."""
    if not isinstance(resamples, int) or resamples < 1:
        raise SettingError(f"`resamples` is a positive whole number, not {resamples!r}.")
    if not isinstance(policy, LearntPolicy):
        policy = learn(study, policy)
    seeds = np.random.SeedSequence(seed).generate_state(resamples).tolist()
    refits = run(partial(_refit, study, policy.method), seeds, "Resampling", workers)
    rows, agreement = [], {}
    for k, stage in enumerate(study.schema.names):
        own, chosen = _variables(policy, policy.schema.position(stage)), policy.decide(study, k)
        agreement[stage] = float(np.mean([refit[k][1] == chosen for refit in refits]))
        used = [refit[k][0] for refit in refits]
        shares = {
            name: sum(name in names for names in used) / resamples for name in own.union(*used)
        }
        rows += [
            (stage, n, n in own, shares[n]) for n in sorted(shares, key=lambda n: (-shares[n], n))
        ]
    table = pd.DataFrame(rows, columns=["stage", "variable", "in_rule", "share"])
    return Stability(table.set_index(["stage", "variable"]), agreement, resamples)


def _variables(policy: LearntPolicy, k: int) -> set[str]:
    return {policy.schema.stages[k].rule_columns[j].name for j in policy.rules[k].uses}


def _refit(study: Study, method: Method, seed: int) -> list[tuple[set[str], Ints]]:
    policy = method.fit(study.take(study.folds(3, seed) != seed % 3))
    return [(_variables(policy, k), policy.decide(study, k)) for k in range(len(study.decisions))]
