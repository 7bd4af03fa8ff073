"""Numbers as text, with no more digits than their standard errors support."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dtr.report.blocks import Table

_MOST_DECIMALS = 7
_FIGURES = re.compile(r"([-+0-9.,%()<>e ]|to|inf|reference)*")


def decimals(values: Iterable[float], errors: Iterable[float] = ()) -> int:
    """Two significant digits of a typical standard error or, without one, three of the largest."""
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0)
    if real := sorted(error for error in errors if 1e-10 * largest < error < math.inf):
        return _places(real[(len(real) - 1) // 2], 2)
    return _places(largest, 3) if largest else 0


def number(value: float, places: int) -> str:
    if math.isnan(value):
        return ""
    if places > _MOST_DECIMALS or abs(value) >= 1e15:
        digits = places + math.floor(math.log10(abs(value))) if 0 < abs(value) < math.inf else 0
        return f"{value:z.{max(digits, 1)}e}"
    return f"{value:z,.{places}f}"


def intervals(lows: Iterable[float], highs: Iterable[float], places: Sequence[int]) -> list[str]:
    """As "1.2 to 3.4", padded so that the ends line up in a column."""
    ends = [(number(a, p), number(b, p)) for a, b, p in zip(lows, highs, places, strict=True)]
    left, right = (max((len(pair[side]) for pair in ends), default=0) for side in (0, 1))
    return [f"{low:>{left}} to {high:>{right}}" if low else "" for low, high in ends]


def differences(frame: pd.DataFrame, key: str) -> list[str]:
    """As "-1.2 (-2.0 to -0.4)", from the column `key` and its simultaneous intervals."""
    lows, highs = frame[f"{key}_joint_low"], frame[f"{key}_joint_high"]
    places = [decimals(frame["value"], frame["se"])] * len(frame)
    if (errors := frame.get(f"{key}_se")) is not None and errors.max() > 0:
        places = [decimals(frame["value"], errors)] * len(frame)
    pairs = zip(map(number, frame[key], places), intervals(lows, highs, places), strict=True)
    # The padding goes outside the bracket, where formats that drop it leave no gap.
    return [
        re.sub(r"\(( +)", r"\1(", f"{value} ({ends})") if value else "" for value, ends in pairs
    ]


def share(part: float, whole: float) -> str:
    """As "12 (30%)"; a share that is not quite none or all is never rounded to either."""
    percent = f"{part / (whole or 1):.0%}"
    if 0 < part < whole:
        percent = {"0%": "<1%", "100%": ">99%"}.get(percent, percent)
    return f"{part:,.0f} {f'({percent})':>6}"


def estimate_columns(
    frame: pd.DataFrame, title: str, level: float = 0.95, one_scale: bool = True
) -> pd.DataFrame:
    """A frame whose first columns are an estimate, se, low and high, with those ready to show.

    Estimates on `one_scale` share their decimals; otherwise each row has its own.
    """
    values, errors = (frame.iloc[:, j].to_numpy(dtype=float) for j in (0, 1))
    if one_scale:
        places = [decimals(values, errors)] * len(frame)
    else:
        places = [decimals([value], [error]) for value, error in zip(values, errors, strict=True)]
    shown = {
        title: list(map(number, values, places)),
        "SE": list(map(number, errors, places)),
        f"{100 * level:g}% interval": intervals(frame["low"], frame["high"], places),
    }
    if "joint_low" in frame.columns:
        shown["Simultaneous"] = intervals(frame["joint_low"], frame["joint_high"], places)
    return pd.DataFrame(shown, frame.index)


def tabulate(name: str, title: str, frame: pd.DataFrame, footnote: str = "") -> Table:
    """Any frame as a table. Its named index levels lead, and a repeated key is shown once."""
    levels = [k for k, level in enumerate(frame.index.names) if level is not None]
    keys = [[_text(key) for key in frame.index.get_level_values(k)] for k in levels]
    shown = [
        [
            key * (i == 0 or any(c[i] != c[i - 1] for c in keys[: k + 1]))
            for i, key in enumerate(own)
        ]
        for k, own in enumerate(keys[:-1])
    ] + keys[-1:]
    body = [_cells(frame.iloc[:, j]) for j in range(frame.shape[1])]
    header = [str(frame.index.names[k]) for k in levels] + [str(c) for c in frame.columns]
    numeric = [False] * len(keys) + [all(map(_FIGURES.fullmatch, cells)) for cells in body]
    rows = tuple(zip(*shown, *body, strict=True))
    return Table(name, title, tuple(header), rows, tuple(numeric), len(keys), footnote)


def headed(frame: pd.DataFrame) -> pd.DataFrame:
    """The library's own column names as headings. Never for columns that hold users' labels."""

    def heading(name: Any) -> Any:
        return name and name[0].upper() + name[1:].replace("_", " ")

    return frame.rename(columns=heading).rename_axis(list(map(heading, frame.index.names)))


def _cells(column: "pd.Series[Any]") -> list[str]:
    if pd.api.types.is_bool_dtype(column) or not pd.api.types.is_numeric_dtype(column):
        return [_text(cell) for cell in column]
    values = column.to_numpy(dtype=float, na_value=np.nan)
    known = values[np.isfinite(values)]
    places = 0 if (known == known.round()).all() else decimals(known)
    return [number(value, places) for value in values]


def _text(cell: Any) -> str:
    if isinstance(cell, bool | np.bool_):
        return "yes" if cell else "no"
    return cell if isinstance(cell, str) else "" if pd.isna(cell) is True else str(cell)


def _places(size: float, digits: int) -> int:
    return max(0, digits - 1 - math.floor(math.log10(float(f"{size:.{digits}g}"))))
