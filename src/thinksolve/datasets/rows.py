"""Turn a grid's cells into questions. A row that cannot be asked fails alone."""

from __future__ import annotations

import re
from collections import Counter
from datetime import date

from thinksolve.datasets.cells import Cell, Formatted, Unusable, is_blank, text_of
from thinksolve.datasets.choices import filled_options, read_choices, without_labels
from thinksolve.datasets.formats.grid import Grid
from thinksolve.datasets.layout import Layout
from thinksolve.datasets.messages import brief
from thinksolve.datasets.table import Row
from thinksolve.errors import InputError, counted
from thinksolve.records import Question, valid_unicode

_TERMINAL_DEBRIS = re.compile(r"\x1b\[[0-9;]*m|\x00")
_DECIMAL_COMMA = re.compile(r"-?[0-9][0-9.\s]*,[0-9]{1,2}")
_TOTALS = ("total", "totals", "subtotal", "grand total", "合计", "总计")


def build_rows(grid: Grid, layout: Layout, notes: list[str]) -> list[Row]:
    rows = [_row(number, line.cells, layout) for number, line in enumerate(grid.lines, 1)]
    if not rows:
        raise InputError(
            "There is a header but no rows. Add questions, or pass --no-header if it is one."
        )

    def first(some: list[Row]) -> str:
        return f"{grid.unit} {grid.lines[some[0].number - 1].number}"

    failed = [row for row in rows if row.problem]
    if len(failed) == len(rows):
        raise InputError(
            f"No row can be asked (the question column is {brief(grid.header[layout.question])}). "
            f"{first(failed).capitalize()}: {failed[0].problem}"
        )
    if failed:
        notes.append(
            f"{counted(len(failed), 'row')} cannot be asked, first on {first(failed)}: "
            f"{failed[0].problem}"
        )
    if strays := [row for row in rows if _gold_is_no_option(row)]:
        notes.append(
            f"In {counted(len(strays), 'row')} the gold answer is neither a choice's label nor "
            f"its text, first on {first(strays)}: {brief(strays[0].gold or '')}."
        )
    if dated := [row for row in rows if _has_date(row, layout)]:
        notes.append(
            f"In {counted(len(dated), 'row')} an answer or option is stored as a date, first on "
            f"{first(dated)}. Excel does that to fractions such as 1/2: check them."
        )
    if commas := [row for row in rows if _DECIMAL_COMMA.fullmatch(row.gold or "")]:
        notes.append(
            f"Gold answers are graded as written. If {brief(commas[0].gold or '')} on "
            f"{first(commas)} is a decimal number, write such answers with a point."
        )
    if uneven := _unevenly_split(rows, layout):
        notes.append(
            f"Choices were divided at commas into differing numbers of options, as on "
            f"{first(uneven)}. If an option contains a comma, write them as a JSON list."
        )
    repeated, count = Counter(row.id for row in rows).most_common(1)[0]
    if count > 1:
        notes.append(f"Ids are not unique: {brief(repeated)} is on {count:,} rows. All are kept.")
    return rows


def _row(number: int, cells: tuple[Cell, ...], layout: Layout) -> Row:
    def at(index: int | None) -> Cell:
        return None if index is None else cells[index]

    asked, choices = at(layout.question), at(layout.choices)
    if isinstance(asked, dict) and "stem" in asked:  # the ARC and CommonsenseQA layout
        if is_blank(choices) or not choices:
            choices = asked.get("choices")
        asked = asked["stem"]
    question = problem = None
    try:
        if isinstance(asked, list | dict):
            raise InputError("The question is a list or an object. Give it as text.")
        if text_of(asked).strip().rstrip(":").lower() in _TOTALS:
            raise InputError("This is a row of totals, not a question. Delete it.")
        if layout.options:
            texts = {label: _usable(cells[index]) for label, index in layout.options.items()}
            options = filled_options(without_labels(texts))
        else:
            options = read_choices(_usable(choices) if isinstance(choices, str) else choices)
            options = options and {label: _tidy(text) for label, text in options.items()}
        question = Question.checked(_usable(asked), options, _context(at(layout.context)))
    except InputError as error:
        problem = str(error)
    row_id = _clean(at(layout.id)) or str(number)
    return Row(number, row_id, question, problem, _gold(at(layout.gold)), cells, text_of(asked))


def _usable(cell: Cell) -> str:
    if isinstance(cell, Unusable):
        raise InputError(
            f"The cell {brief(cell)} has no value. Mend or recalculate it in Excel and save."
        )
    return _tidy(text_of(cell))


def _tidy(text: str) -> str:
    """The same question must read the same whichever program saved it."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    return _TERMINAL_DEBRIS.sub("", text)


def _context(cell: Cell) -> str:
    if isinstance(cell, list) and all(isinstance(part, str) for part in cell):
        return _tidy("\n\n".join(cell))
    return _usable(cell)


def _gold(cell: Cell) -> str | None:
    if isinstance(cell, list) and len(cell) <= 1:
        cell = next(iter(cell), None)
    if isinstance(cell, Unusable) or is_blank(cell):
        return None
    return _clean(cell)


def _clean(cell: Cell) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return text_of(cell).removesuffix(".0")
    return valid_unicode(_tidy(text_of(cell))).strip()


def _gold_is_no_option(row: Row) -> bool:
    if not (row.gold and row.question and row.question.choices):
        return False
    known = {text.casefold() for option in row.question.choices.items() for text in option}
    return not known & {row.gold.casefold(), row.gold.casefold().strip("().")}


def _unevenly_split(rows: list[Row], layout: Layout) -> list[Row]:
    """Rows whose comma-separated choices outnumber another row's."""
    split = [
        (row, len(options))
        for row in rows
        if layout.choices is not None and row.question and (options := row.question.choices)
        if ",".join(options.values()) == re.sub(r", *", ",", text_of(row.cells[layout.choices]))
    ]
    fewest = min((count for _, count in split), default=0)
    return [row for row, count in split if count > fewest]


def _has_date(row: Row, layout: Layout) -> bool:
    cells = (row.cells[i] for i in (layout.gold, *layout.options.values()) if i is not None)
    return any(isinstance(cell, Formatted) and isinstance(cell.value, date) for cell in cells)
