from importlib.metadata import EntryPoint

import attrs
import pytest

import dtr
import dtr_clearning
from dtr.extend import configuration, hookimpl, setting
from dtr.plugging import registry as module
from dtr.plugging.registry import Registry, registry
from dtr.testing.studies import one_stage, patients


@pytest.fixture(autouse=True)
def _restored_registry(monkeypatch):
    monkeypatch.setattr(registry(), "entries", dict(registry().entries))


def notebook_cell(option):
    @configuration
    class Always(dtr.RuleLearner):
        name = "always"

        def fit(self, problem):
            return dtr.extend.ConstantRule((option, 1 - option))

    class Plugin:
        @hookimpl
        def dtr_rule_learners(self):
            return [Always]

    dtr.register(Plugin())


def test_running_a_cell_again_replaces_its_part_and_workers_get_it():
    frame = patients(100)
    for option in (0, 1):
        notebook_cell(option)
        policy = dtr.learn(one_stage(frame), "c-learning", rule="always")
        assert policy.counts[0][option] == 100
    method = dtr.method("c-learning", rule="always")
    values = [dtr.evaluate(one_stage(frame), method, shuffles=1, workers=w).value for w in (1, 2)]
    assert values[0] == values[1]


def test_a_clash_is_an_error_and_registers_nothing():
    class Fine(dtr_clearning.CLearning):
        name = "fine"

    class Impostor(dtr_clearning.CLearning):
        name = "q-learning"

    class Plugin:
        @hookimpl
        def dtr_methods(self):
            return [Fine, Impostor]

    with pytest.raises(dtr.PluginError, match="'q-learning' is taken by dtr_qlearning"):
        dtr.register(Plugin())
    assert "fine" not in registry().names("method")


def test_malformed_plugins_are_refused():
    class Misspelt:
        @hookimpl
        def dtr_method(self):
            return []

    class Unfinished(dtr.Method):
        name = "unfinished"

    for plugin, message in [
        (Misspelt(), "dtr_method"),
        (Unfinished, "complete"),
        (object(), "no parts"),
    ]:
        with pytest.raises(dtr.PluginError, match=message):
            dtr.register(plugin)


def test_a_broken_installed_plugin_is_reported_and_the_rest_load(monkeypatch):
    points = [EntryPoint("a", "no_such_package", "dtr"), EntryPoint("c", "dtr_clearning", "dtr")]
    monkeypatch.setattr(module, "entry_points", lambda group: points)
    loaded = Registry()
    loaded.load_installed()
    assert loaded.names("method") == ["c-learning"]
    with pytest.raises(dtr.SettingError, match="no_such_package failed to load"):
        loaded.lookup("method", "theirs")


def test_configurations_are_frozen_equal_and_compose():
    typed = dtr_clearning.CLearning(rule=dtr.rule("tree", depth=1))
    assert typed == dtr.method("c-learning", rule={"name": "tree", "depth": 1})
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        typed.seed = 1
    nested = dtr.method("c-learning", rule=dtr.rule("tree", depth=dtr.per_stage({"a1": 1})))
    assert [nested.at_stage(stage).rule.depth for stage in ("a1", "a2")] == [1, 2]


def test_a_setting_is_checked_against_its_annotation():
    @configuration
    class Sized(dtr.extend.Part):
        name = "sized"
        grid: tuple[float, ...] = setting(default=(1,), minimum=0, help="Some numbers.")

    assert Sized(grid=[1, 2.5]).grid == (1, 2.5)
    for grid in (["1"], [True], [-1], [float("nan")], 3):
        with pytest.raises(dtr.SettingError, match="`grid` is"):
            Sized(grid=grid)
