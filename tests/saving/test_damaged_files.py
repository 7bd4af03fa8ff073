"""Truncated, altered, oversized and newer files get an error, and never a crash or a hang."""

import io
import json
import runpy
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import dtr
from dtr.saving import archive

FIXTURES = runpy.run_path(str(Path(__file__).with_name("make_fixtures.py")))


class Saved:
    """A saved policy taken apart, to be edited and signed again."""

    def __init__(self, source, path):
        self.path, self.data = path, source.read_bytes()
        with zipfile.ZipFile(source) as zipped:
            self.members = {name: zipped.read(name) for name in zipped.namelist()}
        self.document = json.loads(self.members["policy.json"])
        self.fields = self.document["policy"]["fields"]

    def objects(self, name):
        found = [c[k] for c, k in places(self.document) if isinstance(c[k], dict)]
        return [node["fields"] for node in found if node.get("class") == name]

    def put(self, reference, array):
        buffer = io.BytesIO()
        np.save(buffer, array)
        self.members[reference["array"]] = buffer.getvalue()

    def load(self, data=None, **options):
        members = self.members | {"policy.json": json.dumps(self.document).encode()}
        self.path.write_bytes(archive.pack(members) if data is None else data)
        return dtr.load(self.path, **options)


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("saved")


@pytest.fixture
def opened(folder, tmp_path):
    def opened(name):
        if not (folder / f"{name}.dtr").exists():
            FIXTURES["write"](folder, name)
        return Saved(folder / f"{name}.dtr", tmp_path / "edited.dtr")

    return opened


@pytest.fixture
def saved(opened):
    return opened("rule-cart")


def test_truncation_anywhere(saved):
    for length in [*range(0, len(saved.data), 199), len(saved.data) - 1]:
        with pytest.raises(dtr.DataError, match=r"truncated|altered"):
            saved.load(saved.data[:length])


def test_a_changed_or_added_byte_anywhere(saved):
    for at in [*range(0, len(saved.data), 13), len(saved.data) - 1]:
        data = bytearray(saved.data)
        data[at] ^= 1
        with pytest.raises(dtr.DTRError, match=r"edited.dtr"):
            saved.load(bytes(data))
    with pytest.raises(dtr.DataError, match="checksum"):
        saved.load(saved.data + b"\n")


def rezipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped:
        for name, content in members.items():
            zipped.writestr(name, content)
    return buffer.getvalue()


def test_an_edit_with_a_zip_tool(saved):
    text = saved.members["policy.json"].replace(b"therapy", b"surgery")
    with pytest.raises(dtr.DataError, match="altered"):
        saved.load(rezipped(saved.members | {"policy.json": text}))


def test_other_files(saved):
    for data in [b"a,b\n1,2\n", rezipped({"a.txt": b""}), rezipped({"policy.json": b"[" * 10**5})]:
        with pytest.raises(dtr.DataError, match="not a saved policy"):
            saved.load(data)


def test_a_newer_version_is_named_whatever_else_has_changed(saved):
    text = json.dumps({"format": "dtr policy", "version": 2})
    with pytest.raises(dtr.DataError, match=r"version 2.*newer.*Upgrade"):
        saved.load(rezipped({"policy.json": text}))


def test_a_field_that_is_newer_than_the_file_or_than_the_reader(saved):
    del saved.fields["notes"], saved.fields["method"]["fields"]["folds"]
    policy = saved.load()
    assert (policy.notes, policy.method.folds) == ((), 5)
    saved.fields["costs"] = [1, 2]
    with pytest.raises(dtr.DataError, match=r"'costs'.*newer"):
        saved.load()


def test_oversized_files(saved):
    with pytest.raises(dtr.LimitError, match=r"policy.json is 33 MB"):
        saved.load(rezipped({"policy.json": bytes(33 * 2**20)}))
    data = bytearray(saved.data)
    size = data.rindex(b"PK\x01\x02") + 24
    data[size : size + 4] = (3 * 2**30).to_bytes(4, "little")
    with pytest.raises(dtr.LimitError, match="Unpacked, the file is 3,072 MB"):
        saved.load(bytes(data))
    with saved.path.open("wb") as file:
        file.truncate(archive.MAX_BYTES + 2**20)
    with pytest.raises(dtr.LimitError, match="The file is 257 MB"):
        dtr.load(saved.path)


@pytest.mark.parametrize("name", ["colorsys.rgb_to_hls", "dtr.Study", "builtins.dict"])
def test_only_plain_classes_are_built_and_no_named_module_is_imported(saved, name, monkeypatch):
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    monkeypatch.setattr("pkgutil.walk_packages", lambda *args, **keys: [])
    saved.fields["rules"][0] = {"class": name, "fields": {}}
    with pytest.raises(dtr.PluginError, match="not a plain class"):
        saved.load()
    assert "colorsys" not in sys.modules


def test_pickled_arrays_and_undeclared_estimators_are_not_opened(saved):
    hashes = saved.fields["fingerprints"]["fields"]["hashes"]
    saved.put(hashes, np.array([{"a": 1}], dtype=object))
    with pytest.raises(dtr.DataError, match="pickle"):
        saved.load()
    hashes["estimator"] = hashes.pop("array")
    with pytest.raises(dtr.DataError, match="does not declare"):
        saved.load()


def test_a_formula_among_the_settings_runs_no_code(opened, tmp_path):
    saved = opened("outcome-formula")
    formula = f"~ I(open('{(tmp_path / 'ran').as_posix()}', 'w'))"
    saved.objects("dtr.OutcomeFormula")[0]["formula"] = formula
    with pytest.raises(dtr.DTRError):
        dtr.learn(FIXTURES["two_stages"](), saved.load().method)
    assert not (tmp_path / "ran").exists()


def test_trees_that_never_end(opened):
    saved = opened("rule-forest")
    left = saved.objects("dtr.Forest")[0]["left"]
    saved.put(left, np.minimum(np.load(io.BytesIO(saved.members[left["array"]])), 0))
    with pytest.raises(dtr.DataError, match="a forest's branches"):
        saved.load()
    saved = opened("method-hoal")
    saved.objects("dtr.Hierarchy")[0]["parents"][1] = 3
    with pytest.raises(dtr.DataError, match="a hierarchy"):
        saved.load()


@pytest.mark.parametrize(
    "name", ["rule-cart", "rule-list", "rule-forest", "method-hoal-gaussian", "outcome-formula"]
)
def test_an_edit_that_is_signed_again_is_refused_or_harmless(opened, name):
    saved, rng = opened(name), np.random.default_rng(0)
    patients, refused = FIXTURES["two_stages"]().frame.head(60), 0
    spots = [*places(saved.fields["schema"]), *places(saved.fields["rules"])]
    for i in rng.permutation(len(spots))[:60]:
        holder, key = spots[i]
        kept = holder[key]
        wrong = (
            [-1, 99, 10**12] if type(kept) is int else [None, "x", 3, [], [[]], {"float": "nan"}]
        )
        holder[key] = wrong[rng.integers(len(wrong))]
        try:
            policy = saved.load()
            for stage in policy.schema.names:
                policy.outline(stage)
                policy.recommend(patients, stage)
        except dtr.DTRError:
            refused += 1
        holder[key] = kept
    assert refused > 20
