"""Scoring finished questions, and the reports made of the scores."""

from thinksolve.evals.reports.comparisons import Comparison
from thinksolve.evals.reports.records import Case, Run, Setup, Source, Task
from thinksolve.evals.reports.report import Report
from thinksolve.evals.reports.scoring import score_run

__all__ = ["Case", "Comparison", "Report", "Run", "Setup", "Source", "Task", "score_run"]
