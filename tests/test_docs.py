"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
import sys
from pathlib import Path
from types import ModuleType

import pytest

from dtr.cli import main
from dtr.plugging.registry import registry

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCKS = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCKS.search(p.read_text())], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    """Python blocks share one module; in console blocks, each `$ dtr` line must exit with 0."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry(), "entries", dict(registry().entries))
    monkeypatch.setitem(sys.modules, "page", module := ModuleType("page"))
    for language, block in BLOCKS.findall(page.read_text()):
        if language == "python":
            exec(compile(block, page.name, "exec"), vars(module))
        for command in re.findall(r"^\$ (dtr .*)", block, re.MULTILINE):
            monkeypatch.setattr(sys, "argv", shlex.split(command, comments=True))
            with pytest.raises(SystemExit) as stop:
                main()
            assert not stop.value.code, command


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", BLOCKS.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []
