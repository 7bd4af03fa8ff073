"""Users' own scikit-learn estimators, which go through skops and need the reader's trust."""

from collections.abc import Collection
from typing import Any

from dtr.errors import SettingError, listing
from dtr.saving.archive import Archive


def dump(estimator: Any, fitted: bool) -> tuple[bytes, list[str]]:
    """Its bytes, and the types to be trusted. A setting is stored without what it has learnt."""
    from sklearn.base import clone

    kind = type(estimator)
    skops = _skops(kind.__name__)
    try:
        content = skops.dumps(estimator if fitted else clone(estimator))
        types = [f"{kind.__module__}.{kind.__name__}", *skops.get_untrusted_types(data=content)]
        skops.loads(content, trusted=types)
    except Exception as error:
        raise SettingError(
            f"This policy cannot be saved: skops cannot store its {kind.__name__} ({error}). Use "
            "an estimator without lambdas or local classes, or a bundled model."
        ) from error
    return content, types


def require_trust(types: Collection[str], trusted: Collection[str]) -> None:
    if wanting := sorted(set(types).difference(trusted)):
        raise SettingError(
            "The policy holds a scikit-learn estimator, and loading it imports and builds types "
            "that the file names. If you trust where the file came from, say so by name: "
            f"dtr.load(path, trusted=[{listing(wanting, 100)}]), or --trust for each."
        )


def restore(content: bytes, trusted: Collection[str]) -> Any:
    if not trusted:
        raise ValueError("it holds an estimator that it does not declare")
    # A skops file is a zip in its turn, and gets the same size check.
    Archive(content)
    return _skops("scikit-learn estimator").loads(content, trusted=list(trusted))


def _skops(what: str) -> Any:
    try:
        import skops.io
    except ImportError:
        raise SettingError(
            f"The policy holds a {what}, which is saved and loaded by skops. Install it with: "
            'pip install "dtrkit[skops]"'
        ) from None
    return skops.io
