from pathlib import Path

import dtr
from dtr.plugging.registry import registry
from dtr.report.describing.parts import reference

ROOT = Path(__file__).parents[2]


def test_the_settings_page_is_current(monkeypatch):
    bundled = {"dtr", *(folder.name for folder in ROOT.glob("plugins/*"))}
    entries = {k: e for k, e in registry().entries.items() if e.plugin.split(".")[0] in bundled}
    monkeypatch.setattr(registry(), "entries", entries)
    page = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
    remedy = "With no other plugin installed, run: dtr plugins --settings --out docs/settings.md"
    assert page == dtr.export(reference(), "markdown"), remedy
