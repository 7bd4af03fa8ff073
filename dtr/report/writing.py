"""Writing a result to a file without losing what is there."""

import os
from collections.abc import Iterable
from pathlib import Path

from dtr.errors import DataError
from dtr.files.tables import FilePath, naming
from dtr.saving.archive import write_atomically


def require_writable(path: FilePath, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any long work, a path that cannot be written or that is one of the inputs."""
    file = Path(path)
    with naming(file):
        if file.exists() and not file.is_file():
            raise DataError("This is a folder or a device. Give the name of a file to write.")
        if file.exists() and any(other.exists() and file.samefile(other) for other in inputs):
            raise DataError("This is one of the inputs, and would be lost. Write to another name.")
        if not file.parent.is_dir():
            raise DataError(f"There is no folder {str(file.parent)!r}. Create it first.")
        if not all(os.access(one, os.W_OK) for one in (file.parent, file) if one.exists()):
            raise DataError("It or its folder is read-only. Write somewhere else.")


def write(path: FilePath, content: bytes) -> None:
    with naming(path):
        write_atomically(Path(path), content)
