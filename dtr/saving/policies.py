"""`save` and `load`. docs/saved-policies.md specifies the format."""

import json
import platform
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import attrs

from dtr.data.labels import Label
from dtr.data.stage import as_names
from dtr.errors import DataError, DTRError, SettingError
from dtr.files.tables import FilePath, existing, naming
from dtr.interfaces.method import LearntPolicy
from dtr.interfaces.policy import FixedPolicy, Policy
from dtr.saving.archive import Archive, pack, require_small, write_atomically
from dtr.saving.classes import fits
from dtr.saving.codec import Reader, Writer
from dtr.saving.estimators import require_trust

FORMAT, VERSION = "dtr policy", 1
_DOCUMENT = "policy.json"
_MAX_DOCUMENT = 32 * 2**20
_LIBRARIES = ("dtrkit", "numpy", "pandas", "scipy", "scikit-learn", "numba")


def save(policy: Policy, path: FilePath, *, allow_patient_rows: bool = False) -> None:
    """Write a learnt policy, or a fixed one without functions, as a file of plain data.

    A rule from which training patients could be read back, as from a nearest-neighbour
    classifier, is refused unless `allow_patient_rows`. An existing file is replaced in one step.
    """
    writer = Writer()
    document = {
        "format": FORMAT,
        "version": VERSION,
        "libraries": {"python": platform.python_version()} | {n: version(n) for n in _LIBRARIES},
        "policy": writer.encode(_content(policy), "the policy"),
        "trust": sorted(writer.foreign),
    }
    if writer.holders and not allow_patient_rows:
        raise SettingError(
            f"This policy's {writer.holders[0]} may hold training patients' rows, and the file "
            "would pass them on. Learn it with a bundled rule's defaults or, to save it all the "
            "same, pass allow_patient_rows=True (--allow-patient-rows)."
        )
    data = pack({_DOCUMENT: json.dumps(document).encode(), **writer.members})
    try:
        # Better to fail now, with the policy at hand, than when the file is needed.
        _unpack(data, writer.foreign)
    except DTRError:
        raise
    except Exception as error:
        raise SettingError(
            f"This policy cannot be saved, since it would not load again ({error}). Report it to "
            "the author of its method."
        ) from error
    with naming(path):
        write_atomically(Path(path), data)


def load(path: FilePath, *, trusted: str | Iterable[str] = ()) -> Any:
    """The `LearntPolicy` or `FixedPolicy` in a file. No code in or named by the file is run.

    The exception is a user's own scikit-learn estimator, whose types must be listed in `trusted`.
    """
    file, names = existing(path), as_names(trusted)
    with naming(path):
        require_small(file.stat().st_size, "The file")
        data = file.read_bytes()
        try:
            return _unpack(data, set(names))
        except DTRError:
            raise
        except Exception as error:
            raise DataError(
                f"This is not a saved policy, or it is truncated or damaged ({error}). Copy it "
                "again from the original, or save the policy again."
            ) from error


def _content(policy: object) -> Any:
    if isinstance(policy, LearntPolicy):
        return attrs.evolve(policy, fingerprints=policy.fingerprints.coarsened())
    if type(policy) is not FixedPolicy:
        raise SettingError(
            f"Only a learnt or a fixed policy can be saved, not a {type(policy).__name__}. Call "
            "dtr.save(policy, path) with the result of dtr.learn."
        )
    for stage, choice in policy.stages.items():
        if callable(choice):
            raise SettingError(
                f"The rule for {stage!r} is a function, and a saved policy holds no code. Keep "
                "that policy in a script."
            )
    return policy.stages


def _unpack(data: bytes, trusted: set[str]) -> Policy:
    archive = Archive(data)
    document = json.loads(archive.read(_DOCUMENT, _MAX_DOCUMENT))
    if document["format"] != FORMAT or type(document["version"]) is not int:
        raise ValueError("it is in some other format")
    # A later version may have another checksum, so the version is looked at first.
    if document["version"] > VERSION:
        raise DataError(
            f"The file has format version {document['version']}, which is newer than the {VERSION} "
            "that this release reads. Upgrade with: pip install --upgrade dtrkit"
        )
    archive.require_intact()
    require_trust(document["trust"], trusted)
    content = Reader(archive, trusted).decode(document["policy"])
    if isinstance(content, LearntPolicy):
        return content
    stage = tuple[str, Label | tuple[Label, ...]]
    if not (isinstance(content, dict) and all(fits(item, stage) for item in content.items())):
        raise ValueError("it holds no policy")
    return FixedPolicy(content)
