"""Stream results to a partial file, then put it in the output's place in one step."""

from __future__ import annotations

import errno
import os
import shutil
from contextlib import suppress
from pathlib import Path

from thinksolve.datasets.table import Row, Table
from thinksolve.datasets.writing.encoders import DelimitedEncoder, Encoder, JsonLinesEncoder
from thinksolve.datasets.writing.target import check_output, output_paths
from thinksolve.records import Result


class ResultWriter:
    """Until `commit`, an earlier output is untouched. `notes` are complete on construction."""

    def __init__(self, path: str | Path, table: Table) -> None:
        check_output(path, table)
        self.notes: list[str] = []
        self.path, self.partial = output_paths(path)
        self._encoder = _encoder(Path(path).suffix.lower(), table, self.notes)
        # A leftover may be a link to some other file, so it is removed and not written through.
        self.partial.unlink(missing_ok=True)
        self._file = self.partial.open("xb")
        self._identity = os.fstat(self._file.fileno())
        try:
            with suppress(OSError):  # there may be no earlier output, or no modes on this disk
                shutil.copymode(self.path, self.partial)
            self._append(self._encoder.start())
        except BaseException:
            self.discard()
            raise

    def write(self, row: Row, result: Result) -> None:
        self._append(self._encoder.row(row, result))

    def commit(self) -> None:
        if not self._owns_partial():
            raise OSError(
                errno.EBUSY, "The partial file was removed or taken by another run", str(self.path)
            )
        whole = self._encoder.rewritten(self.partial)
        if whole is not None:
            self._file.seek(0)
            self._append(whole)
            self._file.truncate()
        os.fsync(self._file.fileno())
        self._file.close()
        self.partial.replace(self.path)

    def discard(self) -> None:
        """Remove the partial file. Safe after a failed write, after `commit`, and twice."""
        owned = self._owns_partial()
        with suppress(OSError):  # closing retries the write that a full disk refused
            self._file.close()
        if owned:
            self.partial.unlink(missing_ok=True)

    def _append(self, data: bytes) -> None:
        self._file.write(data)
        self._file.flush()

    def _owns_partial(self) -> bool:
        try:
            return os.path.samestat(self._identity, self.partial.lstat())
        except FileNotFoundError:
            return False


def _encoder(suffix: str, table: Table, notes: list[str]) -> Encoder:
    if suffix == ".jsonl":
        return JsonLinesEncoder(table.header, notes)
    if suffix == ".xlsx":
        from thinksolve.datasets.writing.workbook import WorkbookEncoder  # slow to load

        return WorkbookEncoder(table.header, table.rows, notes)
    return DelimitedEncoder(table.header, notes, "\t" if suffix == ".tsv" else ",")
