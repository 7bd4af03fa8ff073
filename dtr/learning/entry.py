"""Learning by name."""

from typing import Any

from dtr.data.study import Study
from dtr.errors import SettingError
from dtr.interfaces.method import LearntPolicy, Method
from dtr.interfaces.rule import RuleLearner
from dtr.learning.learners import as_rule_learner
from dtr.parallel import one_thread
from dtr.plugging.registry import resolve


def method(name: Any, /, **settings: Any) -> Method:
    """A registered method with its settings, to fit, evaluate or compare."""
    configured: Method = resolve("method", name, **settings)
    return configured


def rule(name: Any, /, **settings: Any) -> RuleLearner:
    """A registered rule learner with its settings, such as `rule("tree", depth=3)`."""
    return as_rule_learner(name).replace(**settings)


def learn(study: Study, method: str | Method = "auto", **settings: Any) -> LearntPolicy:
    """Learn a policy from all of a study. To know how good it is, use `evaluate`."""
    require_study(study)
    configured: Method = resolve("method", method, **settings)
    with one_thread():
        return configured.fit(study)


def require_study(study: object) -> None:
    if not isinstance(study, Study):
        raise SettingError(
            f"Expected a dtr.Study, not a {type(study).__name__}. Describe the table with "
            "dtr.Study(frame, stages, outcome, better=...), or use dtr.read_study."
        )
