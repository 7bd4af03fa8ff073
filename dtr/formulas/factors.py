"""Reading one factor of a formula. Only the syntax named here is accepted."""

import ast
import re
from functools import lru_cache
from typing import Any, NamedTuple, NoReturn

import numpy as np

from dtr.data.features import Features
from dtr.data.labels import find_label
from dtr.data.table import MAX_LEVELS
from dtr.errors import DataError, SettingError, suggest
from dtr.formulas import bases
from dtr.formulas.expressions import FUNCTIONS, Expression, apply, column, number
from dtr.formulas.parsing import QUOTED, Factor
from dtr.numerics.arrays import Floats

_ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "×", ast.Div: "/", ast.Pow: "^"}
_LOGIC = {ast.BitAnd: "and", ast.BitOr: "or"}
_COMPARISONS = {ast.Lt: "<", ast.LtE: "≤", ast.Gt: ">", ast.GtE: "≥", ast.Eq: "=", ast.NotEq: "≠"}
_BASES = {"poly": bases.polynomials, "bs": bases.splines}
_DEEPEST = 40


class Coded(NamedTuple):
    """A factor's named columns. If `categorical`, they are its levels, the reference first."""

    columns: list[tuple[str, Expression]]
    categorical: bool = False


class Reader:
    """Binds factors to a history, learning their levels, centres and knots from its rows."""

    def __init__(self, features: Features, weights: Floats, where: str) -> None:
        self.features, self.weights, self.where = features, weights, where
        self.fills: dict[int, float] = {}
        self.blank: set[int] = set()
        self.unrecorded: set[int] = set()
        self.coded_numbers: dict[int, tuple[float, ...]] = {}
        self._text = ""
        self._quoted: dict[str, str] = {}

    def read(self, factor: Factor) -> Coded:
        self._text = factor.text
        if factor.is_column:
            position = self._position(factor.text)
            if self.features.columns[position].levels is None:
                return Coded([(factor.text, column(position))])
            return self._levels(column(position))
        try:
            node, self._quoted = _syntax(factor.text)
        except (SyntaxError, RecursionError):
            self._refuse("cannot be read. Put `backquotes` round unusual column names")
        if not isinstance(node, ast.Call) or (name := _function(node)) not in ("C", *_BASES):
            return Coded([(factor.text, self._number(node))])
        if not node.args:
            self._refuse("needs a column")
        if name == "C":
            if len(node.args) > 1 or node.keywords:
                self._refuse("takes one column. The reference is its first category")
            named = self._column(node.args[0])
            return self._levels(self._number(node.args[0]) if named is None else column(named))
        inner = self._number(node.args[0])
        if inner.uses & self.unrecorded:
            return Coded([(factor.text, inner)])
        try:
            arguments = [ast.literal_eval(argument) for argument in node.args[1:]]
            keywords = {str(k.arg): ast.literal_eval(k.value) for k in node.keywords}
            basis = _BASES[name](inner, self._values(inner), self.weights, *arguments, **keywords)  # type: ignore[operator]
        except (TypeError, ValueError, OverflowError):
            self._refuse(f"is not valid. {bases.USAGE}")
        return Coded([(f"{factor.text}[{j + 1}]", part) for j, part in enumerate(basis)])

    def _refuse(self, problem: str) -> NoReturn:
        raise SettingError(f"{self.where}: {self._text} {problem}.")

    def _position(self, name: str) -> int:
        names = self.features.names
        if name not in names:
            raise SettingError(
                f"{self.where} names {name!r}, which is not among the columns that it may use at "
                f"this point. {suggest(name, names)} To give each stage its own formula, use "
                "dtr.per_stage({...})."
            )
        if (position := names.index(name)) not in self.fills:
            self.fills[position] = self._fill(
                position, self.features.columns[position].levels is not None
            )
        return position

    def _fill(self, position: int, commonest: bool) -> float:
        cells, mass = self.features.values[:, position], self.weights
        if (blank := np.isnan(cells)).any():
            self.blank.add(position)
            cells, mass = cells[~blank], mass[~blank]
        if not mass.any():
            self.unrecorded.add(position)
            return 0.0
        if self.features.columns[position].levels is not None:
            return float(np.bincount(cells.astype(np.intp), mass).round(6).argmax())
        if commonest:
            values, codes = np.unique(cells, return_inverse=True)
            return float(values[np.bincount(codes, mass).round(6).argmax()])
        spread = np.ptp(cells)
        mean = float(mass @ cells / mass.sum())
        return round(mean, 6 - int(np.floor(np.log10(spread)))) if spread else float(cells[0])

    def _values(self, expression: Expression) -> Floats:
        values = np.broadcast_to(expression.values(self.features, self.fills), len(self.features))
        require_finite(values, self._text)
        return values

    def _levels(self, inner: Expression) -> Coded:
        position = int(inner.numbers[0]) if inner.kind == "column" else None
        source = None if position is None else self.features.columns[position]
        if inner.uses & self.unrecorded:
            return Coded([(self._text, inner)])
        if source is not None and source.levels is not None:
            seen = np.bincount(self._values(inner).astype(np.intp), minlength=len(source.levels))
            levels = [(source.show(code), float(code)) for code in source.order if seen[code]]
        else:
            if position is not None:
                self.fills[position] = self._fill(position, commonest=True)
            levels = [(f"{v:.15g}", v) for v in np.unique(self._values(inner)).tolist()]
            if len(levels) > MAX_LEVELS:
                self._refuse(f"has {len(levels):,} categories; the limit is {MAX_LEVELS}")
            if position is not None:
                self.coded_numbers[position] = tuple(value for _, value in levels)
        named = [(f"{self._text}[{name}]", Expression("is", (inner,), (v,))) for name, v in levels]
        return Coded(named, categorical=True)

    def _column(self, node: ast.expr) -> int | None:
        """The position of the column that the node names; a name may hold dots, as in R."""
        root = node
        while isinstance(root, ast.Attribute):
            root = root.value
        if not isinstance(root, ast.Name):
            return None
        name = ast.unparse(node)
        return self._position(self._quoted.get(name, name))

    def _number(self, node: ast.expr, depth: int = 0) -> Expression:
        if depth > _DEEPEST:
            self._refuse("is too long. Work it out as a column of the table")
        if (position := self._column(node)) is not None:
            source = self.features.columns[position]
            if source.levels is None:
                return column(position)
            if any(isinstance(label, str) for label in source.levels):
                self._refuse(
                    f"does arithmetic on the categories of {source.name!r}. Compare instead, as "
                    f"in I({source.name} == {source.levels[0]!r})"
                )
            return Expression("label", (column(position),), tuple(map(float, source.levels)))
        match node:
            case ast.Constant(int() | float() as value) if abs(value) < 1e300:
                return number(value)
            case ast.UnaryOp(ast.USub(), operand):
                return apply("-", 0, self._number(operand, depth + 1))
            case ast.BinOp(left, op, right) if kind := (_ARITHMETIC | _LOGIC).get(type(op)):
                return apply(kind, self._number(left, depth + 1), self._number(right, depth + 1))
            case ast.Compare(left, ops, others):
                sides = [left, *others]
                if len(ops) > 1 or any(type(getattr(s, "op", None)) in _LOGIC for s in sides):
                    self._refuse("needs brackets round each comparison: (a > 1) & (b < 2)")
                if kind := _COMPARISONS.get(type(ops[0])):
                    return self._comparison(kind, sides, depth)
            case ast.Call(_, arguments, []):
                name = _function(node)
                if len(arguments) == getattr(FUNCTIONS.get(name), "nin", 1):
                    if name in FUNCTIONS:
                        return apply(name, *(self._number(a, depth + 1) for a in arguments))
                    if name in ("I", "center", "scale"):
                        return self._rescaled(name, self._number(arguments[0], depth + 1))
        return self._refuse(
            "is not allowed. A formula may hold columns, numbers, arithmetic, comparisons and the "
            f"functions I, center, scale, {', '.join(FUNCTIONS)} and, outermost, C, poly and bs"
        )

    def _rescaled(self, name: str, inner: Expression) -> Expression:
        if name == "I" or inner.uses & self.unrecorded:
            return inner
        return bases.centred(inner, self._values(inner), self.weights, scaled=name == "scale")

    def _comparison(self, kind: str, sides: list[ast.expr], depth: int) -> Expression:
        for side, other in (sides, sides[::-1]) if kind in "=≠" else ():
            position = self._column(side)
            value: Any = getattr(other, "value", None) if isinstance(other, ast.Constant) else None
            if position is not None and value is not None:
                source = self.features.columns[position]
                if source.levels is not None:
                    if (code := find_label(value, source.levels)) is None:
                        hint = suggest(value, source.levels).rstrip(".")
                        self._refuse(f"names a value that {source.name!r} never takes. {hint}")
                    equal = Expression("is", (column(position),), (float(code),))
                    return equal if kind == "=" else apply("-", 1, equal)
        return apply(kind, *(self._number(side, depth + 1) for side in sides))


def require_finite(values: Floats, name: str) -> None:
    if not (finite := np.isfinite(values)).all():
        raise DataError(
            f"The formula's term {name} is infinite or undefined for {(~finite).sum():,} of "
            f"{len(values):,} patients. Look for a log or root of a number that is not positive, "
            "or a division by 0; log(x + 1) may serve."
        )


def _function(call: ast.Call) -> str:
    return re.sub(r"^(np|numpy)\.", "", ast.unparse(call.func))


@lru_cache(maxsize=1024)
def _syntax(text: str) -> tuple[ast.expr, dict[str, str]]:
    """The syntax tree, and the names that stand in it for backquoted columns."""
    quoted: dict[str, str] = {}

    def stand_in(found: re.Match[str]) -> str:
        if not found[0].startswith("`"):
            return found[0]
        quoted[name := f"_quoted_{len(quoted)}_"] = found[0][1:-1]
        return name

    return ast.parse(re.sub(QUOTED, stand_in, text).strip(), mode="eval").body, quoted
