"""The container: a zip whose comment is the SHA-256 of every byte before it."""

import hashlib
import io
import os
import uuid
import zipfile
from collections.abc import Mapping
from pathlib import Path

from dtr.errors import DataError, LimitError

MAX_BYTES = 256 * 2**20
MAX_MEMBERS = 50_000
_DIGITS = 64


def pack(members: Mapping[str, bytes]) -> bytes:
    """The same members always give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        archive.comment = bytes(_DIGITS)
    body = buffer.getvalue()[:-_DIGITS]
    return body + _digest(body)


def write_atomically(path: Path, data: bytes) -> None:
    """A reader sees the old file or the new one, never a part."""
    draft = path.parent / f".{uuid.uuid4().hex}.part"
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def require_small(size: int, what: str, limit: int = MAX_BYTES) -> None:
    if size > limit:
        raise LimitError(
            f"{what} is {size / 2**20:,.0f} MB; a saved policy's limit is {limit >> 20} MB. If it "
            "is a real policy, learn a smaller one, such as a forest of fewer trees."
        )


class Archive:
    """A zip in memory whose members' sizes are checked before any is unpacked."""

    def __init__(self, data: bytes) -> None:
        self.data, self.zip = data, zipfile.ZipFile(io.BytesIO(data))
        members = self.zip.infolist()
        self.size = sum(member.file_size for member in members)
        require_small(self.size, "Unpacked, the file")
        if len(members) > MAX_MEMBERS:
            raise LimitError(f"The file has over {MAX_MEMBERS:,} parts, which no policy has.")

    def read(self, name: str, limit: int = MAX_BYTES) -> bytes:
        member = self.zip.getinfo(name)
        require_small(member.file_size, f"Unpacked, its part {name}", limit)
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{name} is packed by an unknown method")
        with self.zip.open(member) as file:
            # Asking for the stated size bounds the work even where that size is false.
            return file.read(member.file_size)

    def require_intact(self) -> None:
        if self.data[-_DIGITS:] != _digest(self.data[:-_DIGITS]):
            raise DataError(
                "The file was altered after it was saved: its checksum does not match. Copy it "
                "again from the original, or save the policy again."
            )


def _digest(body: bytes) -> bytes:
    return hashlib.sha256(body).hexdigest().encode()
