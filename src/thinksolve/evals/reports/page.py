"""The report as one HTML page that needs no other file and no network."""

from __future__ import annotations

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined

from thinksolve.evals.reports import charts
from thinksolve.evals.reports.comparisons import group_runs
from thinksolve.evals.reports.page_data import pack
from thinksolve.evals.reports.tables import (
    MOST_RUNS_FOR_ALL_PAIRS,
    paired_table,
    run_tables,
    subject_table,
)

if TYPE_CHECKING:
    from thinksolve.evals.reports.report import Report

MOST_CURVES_AT_FIRST = 5


def render_page(report: Report) -> str:
    script = _asset("page.js")
    texts, cases = pack(report.runs)
    environment = Environment(
        loader=PackageLoader("thinksolve.evals.reports", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        report=report,
        groups=[_group(report, group) for group in group_runs(report.runs)],
        plot=charts,
        texts=texts,
        cases=cases,
        style=_asset("page.css"),
        script=script,
        # The page's policy lets only this script run, should any text ever slip past escaping.
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _group(report: Report, group: list[int]) -> dict[str, object]:
    runs = [report.runs[place] for place in group]
    result, *others = run_tables(runs)
    every_pair = paired_table(report.runs, report.comparisons, group, every_pair=True)
    many = len(runs) > MOST_RUNS_FOR_ALL_PAIRS
    with_curves = [place for place, run in enumerate(runs) if run.confidence]
    with_curves.sort(key=lambda place: -(runs[place].accuracy or 0))
    return {
        "source": runs[0].source,
        "task": runs[0].task,
        "runs": runs,
        "places": group,
        "result": result,
        "paired": paired_table(report.runs, report.comparisons, group),
        "every_pair": every_pair if many else None,
        "tables": others,
        "subjects": subject_table(runs),
        "charts": charts.charts_of(runs),
        "curves_shown": with_curves[:MOST_CURVES_AT_FIRST],
    }


def _asset(name: str) -> str:
    return (files("thinksolve.evals.reports") / "assets" / name).read_text(encoding="utf-8")
