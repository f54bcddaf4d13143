"""`thinksolve run`."""

from collections.abc import Sequence
from typing import Any

from rich.table import Table

from thinksolve.cli.assembly import answering_graph, warm_up
from thinksolve.cli.progress import RunProgress
from thinksolve.cli.settings import load_settings
from thinksolve.cli.terminal import counted, dollars, note, out, plain, show_library_messages, warn
from thinksolve.errors import InputError, ModelError
from thinksolve.runs.batch import cast_of
from thinksolve.runs.files import run_file
from thinksolve.runs.summary import RunSummary


def run(
    file: str,
    output: str,
    question_column: str | None,
    choices_column: Sequence[str],
    context_column: str | None,
    id_column: str | None,
    gold_column: str | None,
    sheet: str | None,
    encoding: str | None,
    separator: str | None,
    no_header: bool,
    **options: Any,
) -> int:
    settings = load_settings(**options)
    show_library_messages()
    graph = answering_graph(settings)
    for warning in cast_of(graph).warnings:
        warn(warning)
    columns = {
        "question": question_column,
        "choices": choices_column,
        "context": context_column,
        "id": id_column,
        "gold": gold_column,
    }
    # Models load only once the file has proved readable.
    progress = RunProgress(before_starting=lambda: warm_up(graph, settings))
    try:
        summary = run_file(
            graph, file, output, budget=settings.budget, columns=columns, sheet=sheet,
            encoding=encoding, separator=separator, header=not no_header, on_progress=progress.show,
        )  # fmt: skip
    finally:
        progress.stop()
        if progress.latest and (progress.latest.finished or progress.latest.budget_used):
            _print_summary(progress.latest, settings.budget)
            if progress.latest.finished < progress.latest.rows and settings.store_path():
                note("The same command resumes, and pays for no stored reply again.")
    return _exit_status(summary)


def _print_summary(summary: RunSummary, budget: float | None) -> None:
    statuses = ", ".join(f"{count:,} {status}" for status, count in summary.statuses.items())
    where = f", written to {summary.output}" if summary.output else ""
    rows = f"{summary.finished:,} of {counted(summary.rows, 'row')} ({statuses or 'none'}){where}"
    out.print(plain(rows), soft_wrap=True)
    table = Table(box=None, pad_edge=False)
    table.add_column("Role")
    for heading in ("Calls", "From the store", "Tokens in", "Tokens out", "Cost"):
        table.add_column(heading, justify="right")
    for role, used in (*summary.usage.by_role.items(), ("all", summary.usage)):
        counts = (used.calls, used.stored_calls, used.input_tokens, used.output_tokens)
        table.add_row(role, *(f"{count:,}" for count in counts), dollars(used.cost))
    out.print(table)
    paid = f"Paid now: {dollars(summary.spent)}"
    if summary.spent is None:
        paid += " (give prices with --price NAME=IN,OUT)"
    if budget is not None:
        paid += f". Counted against the budget: {dollars(summary.budget_used)} of ${budget:g}"
        if summary.in_doubt:
            paid += f", with {dollars(summary.in_doubt)} for calls that may have been billed"
    out.print(f"{paid}. Time: {summary.seconds:,.1f} s.", soft_wrap=True)


def _exit_status(summary: RunSummary) -> int:
    failed = summary.statuses.get("failed", 0)
    if failed > summary.unusable_rows:
        rows = counted(failed, "row")
        raise ModelError(f"{rows} failed; the same command tries again. {summary.first_failure}")
    if failed:
        raise InputError(f"{counted(failed, 'row')} could not be asked. {summary.first_failure}")
    if summary.rows_with_failed_calls:
        warn(
            f"{counted(summary.rows_with_failed_calls, 'row')} went without a call that failed; "
            f"the same command tries again. {summary.first_failure}"
        )
    return 0
