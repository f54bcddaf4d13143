"""From a file of questions to a file of answers."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from langchain_core.runnables import Runnable

from thinksolve.datasets import Columns, Row, Table, read_table
from thinksolve.datasets.writing import ResultWriter, check_output, finished_rows
from thinksolve.errors import InputError, StorageError, did_you_mean
from thinksolve.records import Result
from thinksolve.runs.batch import Batch, cast_of
from thinksolve.runs.locking import sole_run
from thinksolve.runs.summary import RunSummary

log = logging.getLogger(__name__)


def run_file(
    graph: Runnable[Any, Any],
    file: str | Path,
    output: str | Path,
    *,
    budget: float | None = None,
    columns: Mapping[str, str | Sequence[str] | None] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool = True,
    on_progress: Callable[[RunSummary], None] = lambda summary: None,
) -> RunSummary:
    """Answer every row of `file`, and write the rows in order to `output`.

    If the graph has a store, the same call resumes a run that was stopped.

    Args:
        graph: What `build_graph` returned.
        output: A .csv, .tsv, .xlsx or .jsonl file.
        budget: The most dollars that the run may cost, over all its starts.
        columns: Names for any of `question`, `choices`, `context`, `id` and `gold`.
        on_progress: Called after each row, while waiting, and once the output is written.

    Raises:
        InputError: Before any call, if the file or a setting cannot be used.
        BudgetReached: The budget ran out. The finished rows are in the output.
        ModelError: A key, quota, model name or server is at fault. Likewise.
        StorageError: The store or the output cannot be written.
    """
    table = read_table(
        file, _as_columns(columns or {}), sheet=sheet, encoding=encoding, separator=separator,
        header=header,
    )  # fmt: skip
    check_output(output, table)
    asked = [row for row in table.rows if row.question]
    questions = [row.question for row in asked if row.question]
    target = Path(output).resolve()
    has_store = cast_of(graph).caller.store is not None
    with sole_run(target):
        batch = Batch(graph, questions, f"{table.path.resolve()} -> {target}", budget)
        with _explaining_write_errors(output):
            run = _Run(table, ResultWriter(output, table), batch, on_progress)
        try:
            run.begin()
            with closing(batch.results(tick=run.report)) as results:
                for index, result in results:
                    run.finish_row(asked[index], result)
        except BaseException:
            try:
                run.end(stopped=True, has_store=has_store)
            except StorageError as error:
                log.warning("%s", error)
            raise
        else:
            return run.end(stopped=False, has_store=has_store)
        finally:
            run.writer.discard()


class _Run:
    """Puts rows that finish in any order back in the file's order."""

    def __init__(
        self, table: Table, writer: ResultWriter, batch: Batch, tell: Callable[[RunSummary], None]
    ) -> None:
        self.writer = writer
        self._table, self._batch, self._tell = table, batch, tell
        self._summary = RunSummary(rows=len(table.rows))
        self._began = time.monotonic()
        self._waiting: dict[int, Result] = {}
        self._written = 0
        self._is_whole = True

    def begin(self) -> None:
        for note in (*self._table.notes, *self.writer.notes):
            log.warning("%s", note)
        self.report()
        for row in self._table.rows:
            if row.question is None:
                self.finish_row(row, Result(status="failed", reason=row.problem))

    def finish_row(self, row: Row, result: Result) -> None:
        self._waiting[row.number] = result
        self._summary = self._summary.counting(row.id, result, was_asked=row.question is not None)
        rows = self._table.rows
        while self._written < len(rows) and rows[self._written].number in self._waiting:
            self._write(rows[self._written])
            self._written += 1
        self.report()

    def end(self, *, stopped: bool, has_store: bool) -> RunSummary:
        """Put the finished rows in place, unless that would cost the user better ones."""
        summary, path = self._summary, self.writer.path
        failed = summary.statuses.get("failed", 0)
        good = summary.finished - failed
        if not self._is_whole or (stopped and not good):
            return self.report()
        # With a store, an earlier output can be had again, so a whole run may replace it.
        is_poor = stopped or (failed > summary.unusable_rows and not (good and has_store))
        if is_poor and finished_rows(path) > good:
            log.warning("%s has more finished rows than this run does, so it is kept.", path)
            if has_store or not good:
                return self.report()
            self.writer.path = path.with_suffix(f".incomplete-{int(time.time())}{path.suffix}")
        for row in self._table.rows[self._written :]:
            if row.number in self._waiting:
                self._write(row)
        with _explaining_write_errors(self.writer.path):
            self.writer.commit()
        return self.report(output=self.writer.path)

    def _write(self, row: Row) -> None:
        try:
            with _explaining_write_errors(self.writer.path):
                self.writer.write(row, self._waiting.pop(row.number))
        except StorageError:
            self._is_whole = False
            raise

    def report(self, output: Path | None = None) -> RunSummary:
        account = self._batch.account
        standing = {
            "spent": account.spent if self._batch.prices_are_known else None,
            "budget_used": None if account.budget is None else account.settled,
            "in_doubt": account.in_doubt,
            "seconds": time.monotonic() - self._began,
            "output": output,
        }
        self._summary = self._summary.model_copy(update=standing)
        self._tell(self._summary)
        return self._summary


def _as_columns(named: Mapping[str, str | Sequence[str] | None]) -> Columns:
    for purpose in named:
        if purpose not in Columns.model_fields:
            raise InputError(
                f"No column is '{purpose}'. {did_you_mean(purpose, Columns.model_fields)}"
            )
    choices = named.get("choices")
    return Columns.model_validate(
        {**named, "choices": [choices] if isinstance(choices, str) else choices or None}
    )


@contextmanager
def _explaining_write_errors(output: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"Cannot write {output}: {error.strerror or error}. Check the free space, close any "
            "program that has it open, then run the same command again."
        ) from error
