"""The commands that make a policy and put it to use."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import dtr
from dtr.cli.options import (
    Format,
    Methods,
    PatientsPath,
    Reading,
    RowsOutput,
    Running,
    Showing,
    StudyPath,
    Subjects,
    Trusted,
)
from dtr.cli.settings import pairs
from dtr.cli.streams import deliver, protect, show, tell
from dtr.errors import DTRError, SettingError


def learn(
    study: StudyPath,
    running: Running,
    showing: Showing,
    method: Methods = None,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="FILE", help="Save the policy here.")
    ] = None,
    resamples: Annotated[
        int,
        Option(min=0, metavar="N", help="Refits that show how stable the rules are; 0 for none."),
    ] = 20,
    allow_patient_rows: Annotated[
        bool, Option("--allow-patient-rows", help="Save even a rule that holds patients' rows.")
    ] = False,
) -> None:
    """Learn a policy from all the patients, and save it.

    The default is the study file's method, or else auto. This prints the rules but not their
    value, for which there are `dtr evaluate` and `dtr compare`.
    """
    from dtr.cli.request import Request
    from dtr.report.blocks import Document
    from dtr.report.describing import describe

    asked = Request(study, Subjects(method), None, running, out, ["auto"])
    with running.pool():
        policy = dtr.learn(asked.study, asked.subject)
        # Saved first, so that stopping the refits loses nothing.
        if out is not None:
            dtr.save(policy, out, allow_patient_rows=allow_patient_rows)
            tell(f"Wrote {out}")
        document = describe(policy)
        try:
            if resamples:
                refits = dtr.stability(asked.study, policy, resamples, seed=asked.seed)
                document = document.then(describe(refits))
        except DTRError as error:
            note = f"The rules' stability is unknown, since a refit failed. {error}"
            document = document.then(Document("", (), notes=(note,)))
    show(document, showing)
    if out is None:
        tell("Note: The policy was not saved. To keep it, add --out policy.dtr.")


def recommend(
    policy: Annotated[Path, Argument(metavar="POLICY", help="A file that `dtr learn` saved.")],
    patients: PatientsPath,
    output: RowsOutput,
    stage: Annotated[
        str | None,
        Option(metavar="NAME", help="The decision. Default: each that the table has columns for."),
    ] = None,
    trust: Trusted = None,
    read: Reading = None,
) -> None:
    """Add a policy's recommendations to a table of patients.

    The output is CSV unless another format is asked for. It holds every row and cell of the table
    as it is spelt there, so that it joins back. To open it in a spreadsheet, write it with
    --out FILE.xlsx, where no text can turn into a formula.
    """
    from dtr.cli.recommendations import recommendations
    from dtr.report import rows

    protect(output.out, [policy, patients])
    loaded = dtr.load(policy, trusted=trust or ())
    if not isinstance(loaded, dtr.LearntPolicy):
        raise SettingError(f"This is a fixed policy, which needs no table: {loaded}.")
    given = dtr.read_patients(patients, loaded.schema, **dict(pairs(read, "--read")))
    table, notes = recommendations(loaded, given, stage)
    if output.extension == ".xlsx":
        deliver(rows.workbook(table), output.out)
    elif output.format_or(Format.csv) == Format.csv:
        deliver(rows.csv(table, watched=output.out is None and sys.stdout.isatty()), output.out)
        notes += rows.spreadsheet_warning(table)
    else:
        show(rows.document(table), output)
    for note in notes:
        tell(f"Note: {note}")
