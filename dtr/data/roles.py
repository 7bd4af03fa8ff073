"""Which column plays which part, and when it becomes known."""

from collections.abc import Sequence

from dtr.data.labels import natural_key
from dtr.data.stage import Stage, Survival
from dtr.errors import DataError, LimitError, SettingError, suggest

MAX_STAGES = 60


def new_columns(
    stages: Sequence[Stage], outcome: str | Survival | None, id: str | None
) -> list[list[str]]:
    """The covariates that each stage adds to the history, after checking that none comes later.

    Columns that the design itself reads join the history. The order is by name, so the order in
    which the user lists columns changes nothing.
    """
    if not stages or not all(isinstance(stage, Stage) for stage in stages):
        raise SettingError("`stages` is a list with a dtr.Stage for each decision, in time order.")
    if len(stages) > MAX_STAGES:
        raise LimitError(
            f"There are {len(stages)} stages; the limit is {MAX_STAGES}. Merge visits."
        )
    ahead = _roles(stages, outcome)
    listed = {name: stage.treatment for stage in reversed(stages) for name in stage.covariates}
    known: set[str] = set()
    added = []
    for stage in stages:
        timing = [stage.time] if isinstance(stage.time, str) else []
        new = {*stage.covariates, *(stage.eligible or ()), *stage.options_by, *timing} - known
        for name in new:
            role = ahead.get(name)
            if role is None and listed.get(name, stage.treatment) != stage.treatment:
                role = f"a covariate of the later stage {listed[name]!r}"
            if role is not None:
                raise DataError(
                    f"Stage {stage.treatment!r} reads {name!r} before its decision, but that is "
                    f"{role}, which is not known until afterwards. Remove it from that stage."
                )
            if name == id:
                raise DataError(
                    f"The id column {name!r} is listed as a covariate. Remove it there."
                )
        added.append(sorted(new, key=natural_key))
        known |= new
        for key, names in (("tailoring", stage.tailoring), ("history", stage.history)):
            for name in set(names or ()) - known:
                raise DataError(
                    f"`{key}` names {name!r}, which is not in the history of {stage.treatment!r}. "
                    f"{suggest(name, sorted(known))} To add it, list it in `covariates`."
                )
        known |= {stage.treatment, stage.reward or stage.treatment}
    return added


def _roles(stages: Sequence[Stage], outcome: str | Survival | None) -> dict[str, str]:
    rewards = [(stage.reward, f"the reward of {stage.treatment!r}") for stage in stages]
    named = [(stage.treatment, "a treatment") for stage in stages]
    named += [(name, role) for name, role in rewards if name is not None]
    if isinstance(outcome, Survival):
        if len(named) > len(stages):
            raise SettingError("A survival outcome cannot be added to rewards. Drop `reward`.")
        named += [(outcome.time, "the outcome's time"), (outcome.event, "the outcome's event")]
    elif isinstance(outcome, str):
        named.append((outcome, "the outcome"))
    elif outcome is not None:
        raise SettingError(
            f"`outcome` is a column name or a dtr.Survival, not a {type(outcome).__name__}."
        )
    elif len(named) == len(stages):
        raise SettingError("Name an `outcome`, or a `reward` for at least one stage.")
    roles: dict[str, str] = {}
    for name, role in named:
        if name in roles:
            raise DataError(f"Column {name!r} is both {roles[name]} and {role}. Name it once.")
        roles[name] = role
    return roles
