"""From a formula's text to its terms. formulaic parses; it is never asked to evaluate."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from dtr.errors import LimitError, SettingError

MAX_PRODUCTS = 50_000
QUOTED = r"""`[^`]*`|"[^"]*"|'[^']*'"""


class Factor(NamedTuple):
    text: str
    is_column: bool


Terms = tuple[tuple[Factor, ...], ...]


@lru_cache(maxsize=256)
def parse(formula: str, names: tuple[str, ...] = ()) -> Terms:
    """The right-hand side's terms, lowest degree first. The intercept has no factors.

    A dot stands for `names`.
    """
    if formula == ".":
        # The default of several settings, which need not pay for importing the parser.
        return ((), *((Factor(name, True),) for name in names))
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    if not formula.rpartition("~")[2].strip():
        raise SettingError(f'The formula {formula!r} is empty. For no covariates, write "1".')
    # R's power sign would be Python's exclusive or, which also binds less tightly.
    text = re.sub(rf"({QUOTED})|\^", lambda found: found[1] or "**", formula)
    parser = DefaultFormulaParser(feature_flags=DefaultFormulaParser.FeatureFlags.TWOSIDED)
    try:
        _products(parser.get_ast(text), len(names), formula)
        parsed: Any = parser.get_terms(text, context={"__formulaic_variables_available__": names})
    except (FormulaicError, SyntaxError, ValueError, TypeError, LookupError, RuntimeError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise SettingError(
            f"The formula {formula!r} cannot be read ({reason}). Write it like "
            '"age + I(age**2) + site:age", with `backquotes` round unusual column names.'
        ) from None
    left = [f.eval_method.value for term in getattr(parsed, "lhs", ()) for f in term.factors]
    if left not in ([], ["lookup"]):
        raise SettingError(
            f"The left side of {formula!r} must be a plain name or nothing: the study decides what "
            "is modelled. To transform the outcome, change its column."
        )
    terms = parsed.rhs if left else parsed.root
    return tuple(sorted((_factors(term, formula) for term in terms), key=len))


def _factors(term: Any, formula: str) -> tuple[Factor, ...]:
    factors = []
    for factor in term.factors:
        if factor.eval_method.value != "literal":
            factors.append(Factor(factor.expr, factor.eval_method.value == "lookup"))
        elif factor.expr != "1":
            raise SettingError(f"In {formula!r}, put arithmetic inside I(), as in I(2 * age).")
    return tuple(factors)


def _products(node: Any, dot: int, formula: str) -> int:
    """A bound on the work of multiplying out a syntax tree, taken before any of it is done."""
    total = 0
    while hasattr(node, "args") and node.operator.symbol in ("+", "-", "~"):
        node, *others = node.args
        total += sum(_products(other, dot, formula) for other in others)
    if not hasattr(node, "args"):
        total += 1
    elif not node.args:
        total += max(dot, 1)
    elif node.operator.symbol == "**":
        power = min(int(str(node.args[1])), 64)
        total += max(_products(node.args[0], dot, formula), 2) ** power
    else:
        left, right = (_products(side, dot, formula) for side in node.args)
        total += left * right + (left + right) * (node.operator.symbol != ":")
    if total > MAX_PRODUCTS:
        raise LimitError(
            f"The formula {formula!r} multiplies out to over {MAX_PRODUCTS:,} terms. Use fewer "
            "interactions, or a forest."
        )
    return total
