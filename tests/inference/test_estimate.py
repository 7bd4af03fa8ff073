import numpy as np
import pytest
from scipy import stats

import dtr
from dtr import FixedPolicy
from dtr.inference.estimate import Estimate, Influence
from dtr.testing.studies import one_stage, patients, two_stages


def of(values):
    return Estimate.of(0.0, Influence(np.atleast_2d(values), 0, np.shape(values)[-1]), "a mean")


def test_a_difference_of_arms_is_welchs():
    frame = patients(400)
    a, b = (dtr.evaluate(one_stage(frame), FixedPolicy({"a1": arm}), "ipw") for arm in "ab")
    arms = frame.groupby("a1").y1
    assert (b - a).value == pytest.approx(arms.mean().diff()["b"])
    assert (b - a).se == pytest.approx(np.sqrt((arms.var(ddof=0) / arms.size()).sum()))
    assert (a - a).interval == (0, 0)


def test_estimates_from_other_patients_do_not_subtract():
    frames = patients(100), patients(100, 1), patients(100).iloc[::-1]
    first, *others = (dtr.evaluate(one_stage(f), FixedPolicy({"a1": "a"})) for f in frames)
    for other in others:
        with pytest.raises(dtr.SettingError, match="same patients"):
            first - other


def test_equal_clusters_give_the_t_interval_of_their_means():
    frame = patients(600).assign(clinic=np.arange(600) % 6)
    observed = dtr.compare(two_stages(frame, cluster="clinic"), [])["observed care"]
    means = frame.groupby("clinic").y.mean()
    assert observed.interval == pytest.approx(stats.t.interval(0.95, 5, means.mean(), means.sem()))


def test_simultaneous_intervals_are_sidaks_when_independent_and_single_when_identical():
    blocks = np.kron(np.eye(5), np.resize([1.0, -1.0], 2000)) / np.sqrt(2000)
    independent = dtr.simultaneous({str(j): of(row) for j, row in enumerate(blocks)})
    assert independent["0"][1] == pytest.approx(stats.norm.ppf((1 + 0.95 ** (1 / 5)) / 2), abs=0.03)
    identical = dtr.simultaneous({name: of(blocks[0]) for name in "abc"})
    assert identical["a"][1] == pytest.approx(1.96, abs=0.03)


def test_a_few_dominant_patients_widen_the_interval():
    even, lopsided = of(np.ones(1000) / np.sqrt(1000)), of(np.append(np.ones(4) / 2, np.zeros(996)))
    assert even.se == pytest.approx(lopsided.se)
    assert even.interval[1] < 1.97 and lopsided.interval[1] > 2.2


def test_pooling_follows_rubins_rules():
    values, errors = np.array([1.0, 1.4, 0.9, 1.3]), np.array([0.3, 0.4, 0.35, 0.3])
    pooled = dtr.pool(
        [Estimate(v, se, 1e9, "a mean") for v, se in zip(values, errors, strict=True)]
    )
    within, between = np.mean(errors**2), 1.25 * values.var(ddof=1)
    assert (pooled.value, pooled.se**2) == pytest.approx((1.15, within + between))
    assert pooled.df == pytest.approx(3 * (1 + within / between) ** 2)
    with pytest.raises(dtr.SettingError, match="at least two"):
        dtr.pool([pooled])
