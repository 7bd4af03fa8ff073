"""The HTML report: sections of blocks and figures in one file that loads nothing else."""

import base64
import io
import re
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from dtr.data.study import Study
from dtr.errors import LimitError
from dtr.inference.comparison import Comparison
from dtr.inference.curves import SurvivalCurve
from dtr.inference.diagnostics import Check
from dtr.inference.embedded import EmbeddedRegimes
from dtr.report import plot
from dtr.report.blocks import Block, Heading, Paragraph, Table, listed
from dtr.report.describing import checks, comparisons, policies, values
from dtr.report.drawing.html import render
from dtr.report.plot.curves import MOST_BANDS
from dtr.report.plot.propensities import BIN
from dtr.report.plot.trees import branches
from dtr.report.words import joined

_MOST_REGIMES = 32
# A fixed salt and no date, so that the same analysis always gives the same bytes.
_SAVING: Any = {"svg.hashsalt": "dtr", "svg.fonttype": "none", "pdf.fonttype": 42}
_NO_METADATA = {
    "svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]),
    "pdf": {"CreationDate": None},
}


@attrs.frozen(eq=False)
class Picture:
    name: str
    figure: Figure
    caption: str

    def saved(self, format: str) -> bytes:
        file = io.BytesIO()
        with mpl.rc_context(_SAVING):
            self.figure.savefig(file, format=format, metadata=_NO_METADATA[format])
        return file.getvalue()

    @property
    def source(self) -> str:
        """In an <img> the drawing can run nothing. The browser's own fonts draw its text."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            return "data:image/svg+xml;base64," + base64.b64encode(self.saved("svg")).decode()


@attrs.define
class Page:
    """Sections in the order in which they are added. The methods paragraph comes last."""

    title: str
    sections: dict[str, list[Block | Picture]] = attrs.Factory(dict)
    methods: str = ""
    pictures: list[Picture] = attrs.Factory(list)
    said: set[str] = attrs.Factory(set)

    def add_comparison(self, result: Comparison, methods: str) -> None:
        errors = {name: _anonymous(error) for name, error in result.errors.items()}
        document = comparisons.standings(attrs.evolve(result, errors=errors))
        setting, *rest = (b for b in document.blocks if b != Paragraph(result.verdict, "strong"))
        caption = "Each policy's value, and its paired differences from the baselines."
        self.sections["Comparison"] = [
            setting,
            Paragraph(result.verdict, "strong"),
            self._picture("comparison", plot.comparison(result), caption),
            *rest,
            *self._notes(document.notes),
        ]
        self.methods = methods

    def add_regimes(self, result: EmbeddedRegimes) -> None:
        if len(result.estimates) > _MOST_REGIMES:
            text = f"The design embeds {len(result.estimates)}; `dtr regimes` lists them."
            self.sections["Fixed regimes"] = [Paragraph(text)]
            return
        document = values.regimes(result)
        caption = "Each fixed regime's value. Any that is shown not to be the best is grey."
        picture = self._picture("fixed-regimes", plot.comparison(result), caption)
        tables = document.blocks[1:]
        self.sections["Fixed regimes"] = [picture, *tables, *self._notes(document.notes)]

    def add_survival(self, curves: Mapping[str, SurvivalCurve]) -> None:
        banded = joined(list(curves)[: 1 if len(curves) > MOST_BANDS else None])
        caption = f"Survival under each regime, with pointwise 95% intervals for {banded}."
        self.sections["Survival"] = [self._picture("survival", plot.survival(curves), caption)]

    def add_omission(self, section: str, error: Exception) -> None:
        self.sections[section] = [Paragraph(f"Not shown. {_anonymous(str(error))}")]

    def add_rules(self, result: Comparison) -> None:
        if not (learnt := comparisons.learnt_policies(result)):
            return
        blocks: list[Block | Picture] = [Paragraph(comparisons.LEARNT_FROM_ALL, "quiet")]
        drawn = set()
        for names, policy in comparisons.alike(learnt).items():
            blocks += [Heading(joined(names)), *policies.outlines(policy)]
            try:
                if branches(policy):
                    caption = f"The rules of {joined(names)}."
                    blocks.append(self._picture("rules", plot.rule(policy), caption))
            except LimitError:
                blocks.append(Paragraph("These rules are too long to draw.", "quiet"))
            if any(stage.hierarchy is not None for stage in policy.schema.stages):
                caption = f"The patients sent to each node by {joined(names)}."
                blocks.append(self._picture("hierarchy", plot.hierarchy(policy), caption))
            # Rules that differ only in their wording would give the same picture again.
            look = (policy.counts, *(rule.uses for rule in policy.rules))
            holder = next((name for name in names if learnt[name].problems), None)
            if holder is not None and look not in drawn:
                drawn.add(look)
                caption = (
                    f"The classification data of {holder}. Each mark is a patient, coloured by "
                    "their best-scoring option and sized by its lead. Where the colours mix "
                    "evenly, these variables offer nothing to tailor on."
                )
                figure = plot.classification(learnt[holder])
                blocks.append(self._picture("classification", figure, caption))
        counts = {name: policies.counts(policy) for name, policy in learnt.items()}
        self.sections["Rules"] = [*blocks, policies.recommended(counts)]

    def add_checks(self, study: Study, result: Check, followed: str) -> None:
        document = checks.check(result, followed)
        paths = self._picture("paths", plot.paths(study), "The treatments that patients received.")
        blocks: list[Block | Picture] = list(document.blocks)
        blocks.insert([isinstance(block, Table) for block in blocks].index(True), paths)
        # Under plain randomisation the histograms would be single spikes.
        if any(np.ptp(chances, axis=0).max() > BIN for chances in result.propensities):
            caption = "Overlap. Options can be compared only where both sides hold patients."
            blocks.append(self._picture("overlap", plot.overlap(study, result), caption))
        self.sections["Checks"] = [*blocks, *self._notes(document.notes)]

    def html(self) -> str:
        sections = self.sections | {"Methods": [Paragraph(self.methods)]}
        return render("page.html", title=self.title, sections=sections)

    def pdfs(self) -> Iterator[tuple[str, bytes]]:
        return ((picture.name, picture.saved("pdf")) for picture in self.pictures)

    def _picture(self, name: str, figure: Figure, caption: str) -> Picture:
        number = len(self.pictures) + 1
        self.pictures.append(Picture(f"{number:02}-{name}", figure, f"Figure {number}. {caption}"))
        return self.pictures[-1]

    def _notes(self, notes: tuple[str, ...]) -> list[Block]:
        """Those that no earlier section has given."""
        fresh = [_anonymous(note) for note in notes if note not in self.said]
        self.said.update(notes)
        return listed("Notes", fresh)


def _anonymous(message: str) -> str:
    """A message about bad cells lists some patients, as "3 rows (id 7, 9, 12)". This drops them."""
    return re.sub(r"(?s)(\d rows?) \(.*\)", r"\1", message)
