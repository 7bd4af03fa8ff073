import numpy as np
import pandas as pd
import pytest

import dtr
from dtr.extend import LearntPolicy, configuration, setting
from dtr.testing.studies import one_stage, patients, two_stages


@configuration
class Spy(dtr.Method):
    name = "spy"
    seen: object = setting(help="Called with each training frame.")

    def fit(self, study):
        self.seen(study.frame)
        return LearntPolicy.of(self, study, dtr.learn(study, "q-learning").rules)


def test_training_sets_grow_and_keep_clusters_whole():
    frames, frame = [], patients(400).assign(clinic=np.resize(list("pqrs"), 400))
    dtr.evaluate(
        two_stages(frame, cluster="clinic"), Spy(seen=frames.append), shuffles=1, workers=1
    )
    assert sorted(map(len, frames)) == [100] * 4 + [200] * 4 + [300] * 4
    assert all((part.clinic.value_counts() == 100).all() for part in frames)


@pytest.mark.parametrize("evaluator", ["dr", "ipw", "regression", "tmle"])
def test_an_overfitted_policy_gains_nothing_on_noise(evaluator):
    rng = np.random.default_rng(0)
    names = [f"x{j}" for j in range(30)]
    frame = pd.DataFrame(rng.normal(size=(800, 31)), columns=[*names, "y1"]).assign(
        a1=rng.integers(2, size=800)
    )
    study = one_stage(frame, names)
    policy = dtr.learn(study, "q-learning")
    honest = dtr.evaluate(study, policy, evaluator)
    cheating = dtr.evaluate(study, dtr.FixedPolicy({"a1": policy.recommend}), evaluator)
    assert cheating.interval[0] > 0 > honest.interval[0]


@pytest.mark.parametrize("blocks", [2, 3, 4])
def test_the_variance_holds_when_blocks_teach_each_other(blocks):
    """The worst case: no effect, and a rule that is the sign of one mean."""
    method = dtr.method("c-learning", rule="constant", contrast="ipw", folds=1)
    policies = [dtr.FixedPolicy({"a": option}) for option in (0, 1)]
    ratios = []
    for seed in range(150):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame({"a": rng.integers(2, size=120), "y": rng.normal(size=120)})
        study = dtr.Study(frame, [dtr.Stage("a", probabilities="equal")], "y", better="higher")
        learnt = dtr.evaluate(study, method, "ipw", blocks=blocks, shuffles=1, workers=1)
        gaps = [learnt - dtr.evaluate(study, policy, "ipw") for policy in policies]
        # Less the mean of the two fixed policies, only the part that the rule decides is left.
        mean_gap = (gaps[0].value + gaps[1].value) / 2
        own, other = (gap.influence for gap in gaps)
        se = np.sqrt(own.inflation * ((own.values + other.values) ** 2).sum(axis=1).mean()) / 2
        ratios.append(mean_gap / se)
    assert 0.6 < np.mean(np.square(ratios)) < 1.25


def test_named_schemes():
    study, other = one_stage(patients(300)), one_stage(patients(300, 1))
    policy = dtr.learn(study, "q-learning")
    crossed = dtr.evaluate(study, policy, validation="cross-fit")
    assert "cross-fitting in 5 folds" in crossed.estimand and "too short" in crossed.notes[-1]
    assert "sequential" in dtr.evaluate(other, policy, validation="sequential").estimand
    assert "held-out" in dtr.evaluate(other, policy, validation="held-out").estimand
    with pytest.raises(dtr.SettingError, match="not held out"):
        dtr.evaluate(study, policy, validation="held-out")


def test_a_refit_for_another_question_says_so():
    frame = patients(200)
    policy = dtr.learn(one_stage(frame, tailoring=["z"]), "q-learning")
    assert not dtr.evaluate(one_stage(frame, tailoring=["z"]), policy).notes
    assert "other columns" in dtr.evaluate(one_stage(frame), policy).notes[-1]
    assert "other columns" in dtr.compare(one_stage(frame), [policy]).notes[-1]


def test_one_taught_row_among_new_ones_forces_a_refit():
    frame = patients(300)
    policy = dtr.learn(one_stage(frame), "q-learning")
    mixed = pd.concat([patients(300, 1), frame.iloc[[7]]], ignore_index=True)
    assert "sequential" in dtr.evaluate(one_stage(mixed), policy).estimand


def test_taught_rows_are_recognised_after_a_file_and_a_save(tmp_path):
    frame = patients(300)
    dtr.save(dtr.learn(two_stages(frame), "q-learning"), tmp_path / "p.dtr")
    policy = dtr.load(tmp_path / "p.dtr")
    frame.to_csv(tmp_path / "t.csv", index=False)
    assert (
        "sequential" in dtr.evaluate(two_stages(pd.read_csv(tmp_path / "t.csv")), policy).estimand
    )
    assert "held-out" in dtr.evaluate(two_stages(patients(300, 1)), policy).estimand


def test_ids_tell_apart_patients_who_look_alike():
    frame = patients(800).assign(id=range(800))
    frame = frame.assign(x=frame.x > 0, y1=frame.y1 > 0)

    def study(rows, **keys):
        stage = dtr.Stage("a1", ["x"], probabilities="equal")
        return dtr.Study(frame.iloc[rows], [stage], "y1", better="higher", **keys)

    first, second = slice(400), slice(400, None)
    named, anonymous = (dtr.learn(study(first, **k), "q-learning") for k in ({"id": "id"}, {}))
    assert "held-out" in dtr.evaluate(study(second, id="id"), named).estimand
    assert (
        "sequential"
        in dtr.evaluate(
            study(slice(300)).replace(frame=frame[:300].drop(columns="id")), named
        ).estimand
    )
    assert "sequential" in dtr.evaluate(study(second), anonymous).estimand
    assert "held-out" in dtr.evaluate(study(second), anonymous, validation="held-out").estimand


def test_more_shuffles_lessen_the_seeds_sway():
    study = one_stage(patients(120).assign(y1=lambda f: f.w))
    one, many = (
        np.std(
            [
                dtr.evaluate(
                    study, "q-learning", shuffles=count, seed=s, outcome_model="linear"
                ).value
                for s in range(12)
            ]
        )
        for count in (1, 6)
    )
    assert many < 0.7 * one


def test_settings_reach_the_method_or_are_refused():
    study = one_stage(patients(200))
    constant, tree = (
        dtr.evaluate(study, "c-learning", rule=r, shuffles=1) for r in ("constant", "cart")
    )
    assert (tree - constant).interval[0] > 0
    with pytest.raises(dtr.SettingError, match="Did you mean 'rule'"):
        dtr.evaluate(study, "c-learning", rul="cart")
    with pytest.raises(dtr.SettingError, match="Did you mean 'folds'"):
        dtr.evaluate(study, dtr.FixedPolicy({"a1": "a"}), fold=3)


def test_a_study_too_small_to_split_says_so():
    frame = patients(40)
    frame.loc[frame.index[frame.responded == 0][10:], ["responded", "a2"]] = [1, None]
    frame.loc[frame.responded == 0, "a2"] = ["up", "down"] * 5
    frame["clinic"] = np.where(frame.responded == 0, 0, np.arange(40) % 3)
    with pytest.raises(dtr.DataError, match="too few"):
        dtr.evaluate(two_stages(frame, cluster="clinic"), "q-learning")
