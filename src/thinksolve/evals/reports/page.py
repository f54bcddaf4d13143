"""The report as one HTML page."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from thinksolve.evals.reports.report import Report


def render_page(report: Report) -> str:
    return f'<!doctype html><meta charset="utf-8"><title>{escape(report.title)}</title>'
