"""`thinksolve eval`."""

from collections.abc import Sequence
from typing import Any

from thinksolve.cli.assembly import graph_arguments
from thinksolve.cli.progress import RunProgress
from thinksolve.cli.report_tables import show_report
from thinksolve.cli.settings import load_settings
from thinksolve.cli.terminal import (
    counted,
    note,
    out,
    show_library_messages,
    warn,
    warnings_as_lines,
)
from thinksolve.cli.whole_file import describe_spending, take_file_options
from thinksolve.errors import AccuracyTooLow, InputError, ModelError
from thinksolve.evals import Report, evaluate
from thinksolve.evals.reports import Task


@warnings_as_lines()
def run(
    source: str,
    output: str,
    methods: Sequence[str],
    task: Task | None,
    split: str | None,
    subjects: Sequence[str],
    limit: int | None,
    data_dir: str | None,
    export: str | None,
    min_accuracy: float | None,
    **options: Any,
) -> int:
    if min_accuracy is not None and not 0 <= min_accuracy <= 1:
        raise InputError("--min-accuracy is a fraction from 0 to 1, such as 0.8.")
    file_options = take_file_options(options)
    settings = load_settings(**options)
    show_library_messages()
    progress = RunProgress()
    try:
        report = evaluate(
            source, output, methods=methods, task=task, split=split, subjects=subjects,
            limit=limit, data_dir=data_dir, budget=settings.budget, export=export,
            on_progress=progress.show, **file_options, **graph_arguments(settings),
        )  # fmt: skip
        progress.stop()
        out.print(show_report(report))
    finally:
        progress.stop()
        if summary := progress.latest:
            where = f" The report is in {summary.output}." if summary.output else ""
            note(describe_spending(summary, settings.budget) + where)
    assert summary is not None
    if failed := sum(run.marks.failed for run in report.runs):
        raise ModelError(
            f"{counted(failed, 'question')} failed; the same command tries again. "
            f"{summary.first_failure}"
        )
    if summary.rows_with_failed_calls:
        affected = counted(summary.rows_with_failed_calls, "question")
        warn(f"{affected} went without a call that failed. {summary.first_failure}")
    if min_accuracy is not None:
        _check_accuracy(report, min_accuracy)
    return 0


def _check_accuracy(report: Report, least: float) -> None:
    for run in report.runs:
        # Unlike Acc_v, this counts an unknown verdict as a miss.
        if (score := run.marks.right / run.questions) < least:
            raise AccuracyTooLow(
                f"'{run.name}' scores {score:.4g} on {run.source.label}, "
                f"below --min-accuracy {least:g}."
            )
