import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

import dtr
from dtr.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"


class Ran(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture(scope="session")
def example():
    return dtr.read_study(EXAMPLES / "study.toml")


@pytest.fixture(scope="session")
def example_policy(example):
    return dtr.learn(example, "c-learning")


@pytest.fixture
def run(tmp_path, monkeypatch, capsysbinary, example_policy):
    """Runs a command in a folder that holds study.toml, trial.csv and policy.dtr."""
    for name in ("study.toml", "trial.csv"):
        shutil.copy(EXAMPLES / name, tmp_path)
    dtr.save(example_policy, tmp_path / "policy.dtr")
    monkeypatch.chdir(tmp_path)
    for name in ("FORCE_COLOR", "NO_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)

    def run(command, code=0):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(command))
        ran = Ran(stop.value.code, *(stream.decode() for stream in capsysbinary.readouterr()))
        assert ran.code == code, ran.err
        return ran

    return run
