"""What reaches a pipe, a terminal and a file."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

LEARN = "learn study.toml -m c-learning --resamples 0 --out new.dtr"


def test_a_pipe_gets_plain_lines_of_80_columns_and_messages_go_elsewhere(run, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    ran = run("compare study.toml -m q-learning --set shuffles=1")
    assert "\x1b" not in ran.out and ran.err == ""
    assert all(len(line) <= 80 and line == line.rstrip() for line in ran.out.splitlines())
    ran = run(LEARN)
    assert ran.err == "Wrote new.dtr\n" and "Wrote" not in ran.out


def test_a_terminal_gets_colour_unless_no_color_is_set(run, monkeypatch):
    piped = run(LEARN).out
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "\x1b[" in run(LEARN).out
    monkeypatch.setenv("NO_COLOR", "1")
    assert run(LEARN).out == piped


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("a.txt", "Embedded regimes"),
        ("a.CSV", "regime,value,"),
        ("a.json", "{"),
        ("a.md", "# Embedded"),
        ("a.tex", r"\section*"),
    ],
)
def test_the_extension_sets_the_format(run, name, start):
    assert run(f"regimes study.toml --evaluator ipw --out {name}").out == ""
    assert Path(name).read_text().startswith(start)


def test_notes_that_csv_has_no_room_for_go_to_standard_error(run):
    study = Path("study.toml")
    study.write_text(study.read_text().replace('probabilities = "equal"', ""))
    ran = run("regimes study.toml --evaluator ipw --format csv")
    assert "unmeasured confounding" in ran.err and len(ran.out.splitlines()) == 5


def test_an_ascii_console_gets_stand_ins(run):
    command = [sys.executable, "-m", "dtr", *LEARN.replace("c-learning", "q-learning").split()]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert done.returncode == 0, done.stderr
    assert "*severity" in done.stdout.decode("ascii") and b"\\" not in done.stdout


def test_help_loads_no_numerical_library():
    program = "import sys, dtr.cli; sys.exit(bool({'numpy', 'pandas'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
