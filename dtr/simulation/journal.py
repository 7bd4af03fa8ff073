"""A simulation's progress on disk: a line of JSON that says what it is, then one a replication."""

import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from dtr.errors import DataError, SettingError

Record = dict[str, Any]
KIND = "dtr simulation"


class Journal:
    """The finished replications, by number. With a `path`, they outlive the process."""

    def __init__(self, path: str | PathLike[str] | None, identity: Mapping[str, Any]) -> None:
        self.path = None if path is None else Path(path)
        self.finished: dict[int, list[Record]] = {}
        if self.path is not None:
            try:
                self._open(self.path, {"kind": KIND, **identity})
            except OSError as error:
                raise SettingError(
                    f"Cannot write the replications to {self.path}: {error.strerror}. Name a file "
                    "in a folder that you can write to."
                ) from None

    def add(self, replication: int, records: list[Record]) -> None:
        self.finished[replication] = records
        if self.path is not None:
            with self.path.open("ab") as file:
                file.write(_line({"replication": replication, "methods": records}))

    def refusal(self, reason: str) -> DataError:
        return DataError(f"{self.path} {reason}. Name another file, or delete it to start afresh.")

    def _open(self, path: Path, identity: Mapping[str, Any]) -> None:
        heading = _line(identity)
        with path.open("a+b") as file:
            file.seek(0)
            first = file.readline(len(heading) + 2**20)
            if first != heading:
                if not heading.startswith(first):
                    raise self.refusal(_difference(first, json.loads(heading)))
                file.write(heading[len(first) :])
                return
            *lines, cut_short = file.read().split(b"\n")
            for number, line in enumerate(lines, start=2):
                try:
                    entry = json.loads(line)
                    self.finished[entry["replication"]] = entry["methods"]
                except (ValueError, KeyError, TypeError):
                    raise self.refusal(f"is damaged at line {number}") from None
            file.truncate(file.tell() - len(cut_short))


def _line(content: Mapping[str, Any]) -> bytes:
    return json.dumps(content).encode() + b"\n"


def _difference(line: bytes, identity: Mapping[str, Any]) -> str:
    try:
        found = json.loads(line)
    except ValueError:
        found = None
    if not isinstance(found, dict) or found.get("kind") != KIND:
        return "is not a simulation's file"
    differing = [key for key in identity if found.get(key) != identity[key]]
    return f"holds another simulation, which differs in {', '.join(differing) or 'its layout'}"
