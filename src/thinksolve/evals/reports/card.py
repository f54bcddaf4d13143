"""A report's tables, for a notebook. The page has the charts and the questions too."""

from collections.abc import Sequence

from thinksolve.cards import card
from thinksolve.evals.reports.comparisons import Comparison, group_runs
from thinksolve.evals.reports.records import Run
from thinksolve.evals.reports.tables import (
    MOST_RUNS_FOR_ALL_PAIRS,
    paired_table,
    pairs_among,
    run_tables,
    subject_table,
)

_PAIRED = "Paired comparisons"


def report_card(runs: Sequence[Run], comparisons: Sequence[Comparison]) -> str:
    groups = []
    for group in group_runs(runs):
        own = [runs[place] for place in group]
        result, *others = run_tables(own)
        pairs = pairs_among(group, comparisons, len(own) > MOST_RUNS_FOR_ALL_PAIRS)
        tables = [result, paired_table(_PAIRED, runs, pairs), *others, subject_table(own)]
        groups.append((own[0].source.label, tables))
    return card("tables", groups=groups, also_open=[_PAIRED, "Cost"])
