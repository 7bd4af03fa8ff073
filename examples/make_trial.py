"""Simulate examples/trial.csv: a two-stage trial in depression. No real patient is in it.

Patients are randomised to medication or therapy. Those who have not responded by week 8 are
randomised again, to add the other treatment or to switch to it. The outcome is a symptom score at
week 24. The best regime gives medication where severity is above 24 and therapy elsewhere; it
augments where adherence was above 70% and switches elsewhere.

    python examples/make_trial.py
"""

from pathlib import Path

import numpy as np
import pandas as pd


def simulate(n: int = 400, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    age = rng.normal(44, 12, n).clip(18, 79).round()
    sex = rng.choice(["female", "male"], n, p=[0.62, 0.38])
    course = rng.choice(["first episode", "recurrent", "chronic"], n, p=[0.4, 0.4, 0.2])
    severity = rng.normal(24.5, 4.5, n).clip(14, 38).round()
    bmi = rng.normal(27, 4.5, n).clip(17, 45).round(1)

    first = rng.choice(["medication", "therapy"], n)
    suited = (first == "medication") == (severity > 24)
    chronic = course == "chronic"
    week8 = (0.7 * severity + 1.5 * chronic - 3 * suited + rng.normal(0, 3, n)).clip(0).round()
    responded = week8 <= severity / 2 + 1
    adherence = (100 * rng.beta(4.5, 2, n)).round()

    second = np.where(responded, "", rng.choice(["augment", "switch"], n))
    rescued = (second == "augment") == (adherence > 70)
    relief = 2 * suited + np.where(responded, 1, 5 * rescued)
    week24 = 3 + 0.8 * week8 + 0.03 * (age - 44) + chronic - relief + rng.normal(0, 2.5, n)
    return pd.DataFrame(
        {
            "patient": [f"P{i + 1:03}" for i in range(n)],
            "age": age.astype(int),
            "sex": sex,
            "course": course,
            "severity": severity.astype(int),
            "bmi": np.where(rng.random(n) < 0.08, np.nan, bmi),
            "first": first,
            "week8": week8.astype(int),
            "responded": np.where(responded, "yes", "no"),
            "adherence": adherence.astype(int),
            "second": second,
            "week24": week24.clip(0).round().astype(int),
        }
    )


if __name__ == "__main__":
    simulate().to_csv(Path(__file__).with_name("trial.csv"), index=False, lineterminator="\n")
