"""What a stage's coefficients are: how each enters the fitted value of each option."""

from collections import Counter
from collections.abc import Sequence
from math import prod

import numpy as np
import pandas as pd

from dtr.data.stage_data import StageData
from dtr.errors import LimitError, SettingError, listing
from dtr.formulas.design import INTERCEPT, Design, Product, standardise, with_treatment
from dtr.formulas.factors import Reader
from dtr.formulas.parsing import parse
from dtr.numerics.arrays import Bools, Floats, Ints
from dtr.plain import plain

MAX_COEFFICIENTS = 2_000


@plain
class Layout:
    """A linear model: the fitted value of option a is matrix @ loadings[a] @ coefficients.

    basis: the functions of the history that the model is built from, the intercept first.
    matrix: the basis for the stage's patients, less `centre` and over `scale`. Further columns
        may follow, which belong to one set of open options and enter no contrast.
    open: options × patients, what the model compares.
    names, blip: each coefficient's name, and whether it enters a contrast.
    versus: the option that each coefficient's option is compared with, or -1.
    """

    basis: Design
    matrix: Floats
    centre: Floats
    scale: Floats
    open: Bools
    loadings: Floats
    names: tuple[str, ...]
    blip: Bools
    versus: Ints

    @property
    def tailoring(self) -> Ints:
        """The basis columns in which the options differ, with the intercept."""
        differs = np.ptp(self.loadings, axis=0).any(axis=1)
        differs[0] = True
        return np.flatnonzero(differs)

    @classmethod
    def of_blip(
        cls, data: StageData, blip: str, treatment_free: str, by_menu: bool = True
    ) -> "Layout":
        """treatment-free terms + Σ 1{A = a} × blip terms, over all options but a reference.

        The blip's terms join the treatment-free ones, or the fit would depend on the reference.
        They do so apart for each set of options that is never compared with the rest and, if
        `by_menu`, for each set of open options, which double robustness needs.
        """
        reader, history = Reader(data.features, data.weights, ""), data.features.names
        # A column that defines eligibility is constant here, and would only clutter the tables.
        varying = [j for j, cells in enumerate(data.features.values.T) if _varies(cells)]
        designs = []
        for key, formula, dot in (
            ("blip", blip, [history[j] for j in varying if j in data.tailoring]),
            ("treatment_free", treatment_free, [history[j] for j in varying]),
        ):
            reader.where = f"At stage {data.name!r}, `{key}`"
            terms = parse(formula, tuple(dot))
            if any(factor.text == data.name for term in terms for factor in term):
                raise SettingError(
                    f"{reader.where} names the treatment. List only columns of the history: each "
                    "of the blip's terms is multiplied by the treatment for you."
                )
            designs.append(Design.of(terms, reader))
        effect, free = designs
        basis = _Basis()
        main = [
            basis.add(*pair)
            for d in (free, effect)
            for pair in zip(d.names, d.products, strict=True)
        ]
        main, modifiers = list(dict.fromkeys(main)), main[len(free) :]

        open = _compared(data)
        menus = _menus(open)
        reference = _references([open[:, menu.argmax()] for menu in menus], data.treatment.order)
        if not by_menu and len(menus) > 1:
            groups = np.array(reference)[data.received]
            menus = [groups == group for group in pd.unique(groups)]
        contrasts = [a for a in data.treatment.order if reference[a] != a]
        extra = len(menus[1:]) * len(modifiers)
        shared = len(main) + extra
        count = shared + len(contrasts) * len(modifiers)
        _require_few(count, data)

        design = basis.design(free)
        matrix, names = design.matrix(data.features), [design.names[j] for j in main]
        if extra:
            matrix = np.vstack([matrix.T, *(matrix.T[modifiers] * menu for menu in menus[1:])]).T
        for menu in menus[1:]:
            options = [a for a in data.treatment.order if open[a, menu].any()]
            label = f"open[{', '.join(map(data.treatment.show, options))}]"
            names += [_times(design.names[j], label) for j in modifiers]
        loadings = np.zeros((data.n_options, matrix.shape[1], count))
        loadings[:, [*main, *range(len(design), len(design) + extra)], range(shared)] = 1
        versus = [-1] * shared
        for a in contrasts:
            loadings[a, modifiers, range(len(names), len(names) + len(modifiers))] = 1
            names += [
                _times(name, f"{data.name}[{data.treatment.show(a)}]") for name in effect.names
            ]
            versus += [reference[a]] * len(modifiers)
        return cls._of(data, design, matrix, open, loadings, names, versus)

    @classmethod
    def of_outcome(cls, data: StageData, formula: str) -> "Layout":
        """From one formula of the history and the treatment."""
        features = with_treatment(data.features, data.treatment, data.received)
        whole, treatment = Design.fit(formula, features, data.weights), len(data.features.columns)
        if treatment not in dict(whole.fills):
            raise SettingError(
                f"The formula {formula!r} leaves out the treatment {data.name!r}, so it predicts "
                f'the same under every option. Add it, as in "age * {data.name}"; to give each '
                "stage its own formula, use dtr.per_stage({...})."
            )
        _require_few(len(whole), data)
        basis, entries = _Basis(), []
        for c, parts in enumerate(whole.products):
            for a in range(data.n_options):
                held = [part.given(treatment, a) for part in parts]
                if size := prod(part.numbers[0] for part in held if part.kind == "number"):
                    rest = tuple(part for part in held if part.kind != "number")
                    entries.append((a, basis.add(whole.names[c], rest), c, size))
        design = basis.design(whole)
        loadings = np.zeros((data.n_options, len(design), len(whole)))
        for a, j, c, size in entries:
            loadings[a, j, c] = size
        if not np.isfinite(loadings).all():
            raise SettingError(
                f"The formula {formula!r} is undefined for an option of {data.name!r}."
            )
        matrix, versus = design.matrix(data.features), [-1] * len(whole)
        return cls._of(data, design, matrix, _compared(data), loadings, whole.names, versus)

    @classmethod
    def _of(
        cls,
        data: StageData,
        basis: Design,
        matrix: Floats,
        open: Bools,
        loadings: Floats,
        names: Sequence[str],
        versus: Sequence[int],
    ) -> "Layout":
        """From the matrix and the loadings in the user's units."""
        differs = np.ptp(loadings, axis=0) > 0
        used = basis.select(np.flatnonzero(differs.any(axis=1)).tolist()).uses
        if outside := [data.features.names[j] for j in used if j not in data.tailoring]:
            raise SettingError(
                f"At stage {data.name!r} the formula lets the treatment's effect vary with "
                f"{listing(outside)}, which `tailoring` keeps from the rule. Change one of them."
            )
        centre, scale = standardise(matrix, data.weights, intercept=True)
        scaled = loadings * np.where(np.isinf(scale), 0, scale)[:, None]
        scaled[:, 0] += centre @ loadings
        blip = differs.any(axis=0)
        return cls(basis, matrix, centre, scale, open, scaled, tuple(names), blip, np.array(versus))


class _Basis:
    """Collects distinct products, whatever the order of their factors."""

    def __init__(self) -> None:
        self.found: dict[object, tuple[int, str, Product]] = {}
        self.add(INTERCEPT, ())

    def add(self, name: str, parts: Product) -> int:
        key = frozenset(Counter(parts).items())
        return self.found.setdefault(key, (len(self.found), name, parts))[0]

    def design(self, source: Design) -> Design:
        _, names, products = zip(*self.found.values(), strict=True)
        return Design(names, products, source.fills, source.coded_numbers)


def _varies(cells: Floats) -> bool:
    return bool((cells[:64] != cells[0]).any() or (cells != cells[0]).any())


def _compared(data: StageData) -> Bools:
    """Options × patients: the open options that had a chance, and that somebody received."""
    open = data.open if data.known is None else data.open & (data.known > 0)
    received = np.bincount(data.received, minlength=data.n_options) > 0
    return np.logical_and(open.T, received[:, None], order="C")


def _menus(open: Bools) -> list[Bools]:
    """The patients of each distinct set of open options, in order of appearance."""
    if (open == open[:, :1]).all():
        return [np.ones(open.shape[1], dtype=bool)]
    codes = np.zeros(open.shape[1], dtype=np.intp)
    for row in open:
        codes = pd.factorize(2 * codes + row)[0]
    return [codes == code for code in range(codes.max() + 1)]


def _references(menus: Sequence[Bools], order: Sequence[int]) -> list[int]:
    """For each option, the first of those that it can be compared with, even through others."""
    group = np.arange(len(order))
    for menu in menus:
        group[np.isin(group, group[menu])] = group[menu][0]
    return [next(b for b in order if group[b] == own) for own in group]


def _times(name: str, factor: str) -> str:
    return factor if name == INTERCEPT else f"{name}:{factor}"


def _require_few(count: int, data: StageData) -> None:
    if count > MAX_COEFFICIENTS:
        raise LimitError(
            f"Stage {data.name!r} needs {count:,} coefficients; the limit is {MAX_COEFFICIENTS:,}. "
            'Shorten the formulas, set `tailoring`, or use q-learning with outcome_model="lasso".'
        )
