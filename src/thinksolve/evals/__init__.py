"""Scoring methods on benchmarks, labelled files and suites."""

from thinksolve.evals.evaluation import evaluate
from thinksolve.evals.reports import Report

__all__ = ["Report", "evaluate"]
