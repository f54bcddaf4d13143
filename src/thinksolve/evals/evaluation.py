"""`evaluate`: plan every trial, run them under one budget, and report."""

import inspect
import logging
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from langchain_core.runnables import Runnable

from thinksolve.datasets.recordings import write_recording
from thinksolve.errors import InputError, did_you_mean
from thinksolve.evals.exams import load_exam
from thinksolve.evals.reports import Report, Run, Task
from thinksolve.evals.suite import Dataset, Suite, Variant
from thinksolve.evals.trials import Trial
from thinksolve.graph.answering import build_graph
from thinksolve.home import user_path
from thinksolve.policy import Policy
from thinksolve.records import Explanation, Result
from thinksolve.runs.batch import Batch, answering_cast_of, as_input
from thinksolve.runs.files import as_columns
from thinksolve.runs.locking import sole_run
from thinksolve.runs.meter import Meter
from thinksolve.runs.purse import Purse
from thinksolve.runs.summary import RunSummary
from thinksolve.store.calls import IN_MEMORY, CallStore

log = logging.getLogger(__name__)

_GRAPH_ARGUMENTS = inspect.signature(build_graph).parameters.keys() - {"checkpointer"}


def evaluate(
    source: str | Path,
    output: str | Path | None = None,
    *,
    graph: Runnable[Any, Any] | None = None,
    methods: Sequence[str] = (),
    task: Task | None = None,
    split: str | None = None,
    subjects: Sequence[str] = (),
    limit: int | None = None,
    data_dir: str | Path | None = None,
    budget: float | None = None,
    export: str | Path | None = None,
    columns: Mapping[str, str | Sequence[str] | None] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool = True,
    on_progress: Callable[[RunSummary], None] = lambda summary: None,
    **arguments: Any,
) -> Report:
    """Score a benchmark, a labelled file or a suite, and write a report to the folder `output`.

    Args:
        graph: What `build_graph` returned. Otherwise give that function's `arguments`.
        methods: Methods to compare. The default is "tsv", the graph as it is set up.
        task: "answer" (the default), "explain" or "verify".
        limit: Use a subset of this size, chosen by the policy's seed.
        data_dir: A folder of benchmarks, and of a suite's files.
        export: A file to record the samples in, for `recorded:FILE` to replay.

    The other arguments, and the errors, are those of `run_file`.
    """
    for name in arguments.keys() - _GRAPH_ARGUMENTS:
        raise InputError(f"There is no argument '{name}'. {did_you_mean(name, _GRAPH_ARGUMENTS)}")
    if limit is not None and not (isinstance(limit, int) and limit >= 1):
        raise InputError("The limit must be a whole number, 1 or more.")
    if not isinstance(arguments.get("policy"), Policy | None):
        raise InputError("The policy must be a Policy, such as Policy.paper().")
    is_suite = str(source).endswith(".toml")
    if is_suite and (methods or task or split or subjects):
        raise InputError("A suite sets its own methods, task, splits and subjects. Name none.")
    if graph is not None and (is_suite or methods or task or arguments):
        raise InputError(
            "A graph is scored as it is. Give either it or the arguments to build one."
        )
    if is_suite:
        suite = Suite.read(user_path(source))
        folders = [*([user_path(data_dir)] if data_dir else []), user_path(source).parent]
    else:
        suite, folders = _suite_of_one(str(source), methods, task, split, subjects), [Path()]
    policy = answering_cast_of(graph).policy if graph else arguments.get("policy") or Policy()
    file_options = {
        "columns": as_columns(columns or {}), "sheet": sheet, "encoding": encoding,
        "separator": separator, "header": header,
    }  # fmt: skip
    exams = [
        load_exam(dataset, suite.task, data_dir, folders, file_options).subset(
            limit or suite.limit, policy.seed
        )
        for dataset in suite.datasets
    ]
    if len({exam.source.label for exam in exams}) < len(exams):
        raise InputError("Two of the suite's data sets have the same name. Rename one file.")
    if graph is None:
        arguments = _shared_by_variants(suite, arguments)
        trials = [
            Trial.of(v, suite.task, exam, arguments) for exam in exams for v in suite.variants
        ]
    else:
        trials = [Trial("tsv", "tsv", "answer", exams[0], graph)]
    recording = _checked_export(export, trials)
    report = _run(suite.title, trials, policy.seed, _made_folder(output), budget, on_progress)
    if recording and _finished(report):
        cases = report.runs[0].cases
        write_recording(recording, ((c.id, c.question, c.gold, c.samples) for c in cases))
    return report


def _suite_of_one(
    name: str, methods: Sequence[str], task: Task | None, split: str | None, subjects: Sequence[str]
) -> Suite:
    methods = [methods] if isinstance(methods, str) else methods or ["tsv"]
    dataset = Dataset(
        name=name, split=split, subjects=[subjects] if isinstance(subjects, str) else subjects
    )
    variants = [Variant(name=method, method=method) for method in methods]
    return Suite(
        title=Path(name).name, task=task or "answer", datasets=[dataset], variants=variants
    )


def _shared_by_variants(suite: Suite, arguments: dict[str, Any]) -> dict[str, Any]:
    arguments = {name: value for name, value in arguments.items() if value is not None}
    # Even with no file to keep them in, variants share their samples.
    store = arguments.get("store", "none")
    if store != "none" or len(suite.variants) > 1:
        arguments["store"] = CallStore(IN_MEMORY if store == "none" else store)
    return arguments


def _checked_export(export: str | Path | None, trials: list[Trial]) -> Path | None:
    if export is None:
        return None
    path, trial = user_path(export), trials[0]
    if len(trials) > 1 or trial.task != "answer":
        raise InputError("--export records one method's answers to one data set. Run that alone.")
    if trial.method in ("php", "faithful-cot"):
        raise InputError(f"The samples of {trial.method} do not vote, so they cannot be replayed.")
    if path.is_dir() or any(parent.is_file() for parent in path.parents):
        raise InputError(f"{path} cannot be written. Name a file in a folder.")
    if not path.name.endswith((".jsonl", ".jsonl.gz")):
        raise InputError("A recording's name must end in .jsonl or .jsonl.gz.")
    replayed = [
        user_path(seat.backend.name) for seat in trial.cast.seats if seat.backend.is_recorded
    ]
    if path.exists() and any(read and path.samefile(read) for read in (trial.exam.path, *replayed)):
        raise InputError(f"{path} is an input of this run. Export to another file.")
    return path


def _made_folder(output: str | Path | None) -> Path | None:
    if output is None:
        return None
    try:
        user_path(output).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {output}: {error.strerror}.") from None
    return user_path(output)


def _run(
    title: str,
    trials: list[Trial],
    seed: int,
    folder: Path | None,
    budget: float | None,
    on_progress: Callable[[RunSummary], None],
) -> Report:
    with ExitStack() as held:
        if folder:
            held.enter_context(sole_run(folder / "report.json"))
        name = f"eval {title} -> {folder and folder.resolve()}"
        purse = Purse(name, [trial.cast for trial in trials], budget)
        for seat in (seat for trial in trials for seat in trial.cast.seats):
            seat.backend.load()
        meter = Meter(sum(len(trial.exam.items) for trial in trials), purse, on_progress)
        meter.report()
        runs: list[Run] = []
        try:
            for trial in trials:
                _run_trial(trial, purse, meter, runs)
        except BaseException:
            if folder and runs and _keep(Report.of(f"{title} (stopped early)", runs, seed), folder):
                meter.report(output=folder)
            raise
        report = Report.of(title, runs, seed)
        if not meter.summary.rows_with_failed_calls:
            purse.close()
        if folder and _finished(report):
            report.save(folder)
        elif folder and not _keep(report, folder):
            folder = None
        meter.report(output=folder)
        return report


def _run_trial(trial: Trial, purse: Purse, meter: Meter, runs: list[Run]) -> None:
    """Add the trial's run to `runs`, even if only some of its questions finish."""
    items, began = trial.exam.items, time.monotonic()
    inputs = [{**as_input(item.question), **item.given} for item in items]
    results: dict[int, Result | Explanation] = {}
    try:
        with closing(Batch(trial.graph, inputs, purse.account).results(meter.report)) as finished:
            for index, result in finished:
                results[index] = result
                meter.count(items[index].id, result)
                meter.report()
    finally:
        if results:
            runs.append(trial.scored(results, time.monotonic() - began))


def _keep(report: Report, folder: Path) -> bool:
    """Save a report that is not whole, unless the folder has a fuller one."""
    with suppress(InputError):
        if _finished(Report.load(folder)) > _finished(report):
            log.warning("%s has a fuller report than this run does, so it is kept.", folder)
            return False
    report.save(folder)
    return True


def _finished(report: Report) -> int:
    return sum(run.questions - run.marks.failed for run in report.runs)
