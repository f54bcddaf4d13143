"""Results as an Excel workbook."""

from __future__ import annotations

import io
import re
from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell

from thinksolve.datasets.cells import Cell, Formatted, plain_number, text_of
from thinksolve.datasets.formulas import could_run
from thinksolve.datasets.table import Row
from thinksolve.datasets.writing.encoders import DelimitedEncoder, output_cells, output_header
from thinksolve.errors import counted
from thinksolve.records import Result, valid_unicode

_CELL_LIMIT = 32_767
_EXACT_BELOW = 10**15
# XML cannot hold most control characters, and its parsers turn a carriage return into a newline.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class WorkbookEncoder:
    """A workbook cannot be appended to, so the partial file holds CSV until the end."""

    def __init__(self, header: list[str], rows: list[Row], notes: list[str]) -> None:
        self._journal = DelimitedEncoder(header, [])
        self._rows: list[list[Cell]] = [list(output_header(header, notes))]
        if long := sum(len(text_of(cell)) > _CELL_LIMIT for row in rows for cell in row.cells):
            notes.append(
                f"Excel holds {_CELL_LIMIT:,} characters in a cell, so the output cuts "
                f"{counted(long, 'cell')} short. Write .csv or .jsonl to keep all the text."
            )

    def start(self) -> bytes:
        return self._journal.start()

    def row(self, row: Row, result: Result) -> bytes:
        self._rows.append(output_cells(row, result))
        return self._journal.row(row, result)

    def rewritten(self, streamed: Path) -> bytes:
        book = Workbook(write_only=True)
        sheet = book.create_sheet("results")
        sheet.freeze_panes = "A2"
        for cells in self._rows:
            sheet.append([_sheet_cell(sheet, cell) for cell in cells])
        buffer = io.BytesIO()
        book.save(buffer)
        return buffer.getvalue()


def _sheet_cell(sheet: Any, value: Cell) -> object:
    if isinstance(value, Formatted):
        cell = WriteOnlyCell(sheet)
        cell.value = value.value
        cell.number_format = value.number_format
        return cell
    if isinstance(value, bool):
        return value
    if isinstance(value, int | float) and abs(value) < _EXACT_BELOW:
        cell = WriteOnlyCell(sheet, value)
        if value and not 0.001 <= abs(value) < 10**10:  # where General would show an exponent
            places = min(30, len(plain_number(value).removesuffix(".0").partition(".")[2]))
            cell.number_format = f"0.{'0' * places}" if places else "0"
        return cell
    text = valid_unicode(text_of(value))
    if not text:
        return None
    cell = WriteOnlyCell(sheet, _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text))
    cell.data_type = "s"  # openpyxl would make a formula of "=1+1"
    if could_run(text):
        cell.quotePrefix = True  # it stays text even when someone edits the cell
    return cell
