"""Write a table's results beside the user's own columns."""

from thinksolve.datasets.writing.finished import finished_rows
from thinksolve.datasets.writing.target import check_output
from thinksolve.datasets.writing.writer import ResultWriter

__all__ = ["ResultWriter", "check_output", "finished_rows"]
