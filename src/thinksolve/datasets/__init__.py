"""Users' files of questions: reading them here, writing their results in `writing`."""

from thinksolve.datasets.reading import read_table
from thinksolve.datasets.table import Columns, Row, Table

__all__ = ["Columns", "Row", "Table", "read_table"]
