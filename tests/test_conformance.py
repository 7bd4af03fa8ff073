import pytest

import dtr
from dtr.extend import ConstantRule, LearntPolicy, configuration
from dtr.plugging.registry import registry
from dtr.testing import CHECKS, check_method


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("name", registry().names("method"))
def test_every_method_conforms(name, check):
    check(dtr.method(name))


def test_no_bundled_plugin_is_broken():
    assert registry().broken == {}


def test_the_suite_fails_a_method_that_ignores_its_data():
    @configuration
    class Idle(dtr.Method):
        name = "idle"

        def fit(self, study):
            rules = [ConstantRule(tuple(range(data.n_options))) for data in study.decisions]
            return LearntPolicy.of(self, study, rules)

    with pytest.raises(AssertionError, match="check_learns_a_clear_rule"):
        check_method(Idle())
