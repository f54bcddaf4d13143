"""Reading and writing stored replies. Prompts and settings are kept only as a hash."""

import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from thinksolve.errors import InputError, StorageError
from thinksolve.home import user_path
from thinksolve.records import Reply
from thinksolve.store.schema import migrate, objection_to

IN_MEMORY = ":memory:"

_BUSY_SECONDS = 60
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")


class ModelTotals(NamedTuple):
    model: str
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    last_call: str


class CallStore:
    def __init__(self, path: str | Path) -> None:
        self.path = user_path(path).absolute()
        self._lock = threading.Lock()
        if self.path.is_dir():
            raise InputError(f"The store {self.path} is a folder. Name a file with --store.")
        with self._guarded():
            if path != IN_MEMORY:
                if self.path.exists():
                    self._inspect()
                self.path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(
                IN_MEMORY if path == IN_MEMORY else self.path,
                timeout=_BUSY_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
            weakref.finalize(self, self._connection.close)
            migrate(self._connection)
            self._share_with_other_runs()

    def get(self, key: str) -> Reply | None:
        with self._guarded():
            return self._read(key)

    def put(self, key: str, model: str, role: str, reply: Reply, cost: float | None) -> Reply:
        """Keep a reply, and return the one that stands: another run may have got there first."""
        with self._guarded():
            added = self._connection.execute(
                "INSERT OR IGNORE INTO calls (key, model, role, reply, cost) VALUES (?,?,?,?,?)",
                (key, model, role, reply.model_dump_json(exclude_defaults=True), cost),
            )
            return reply if added.rowcount else self._read(key) or reply

    def spent_by(self, run: str) -> float:
        with self._guarded():
            found = self._connection.execute("SELECT dollars FROM spending WHERE run = ?", (run,))
            return float(sum(dollars for (dollars,) in found))

    def record_spending(self, run: str, dollars: float) -> None:
        with self._guarded():
            self._connection.execute("REPLACE INTO spending VALUES (?, ?)", (run, dollars))

    def totals(self) -> list[ModelTotals]:
        with self._guarded():
            rows = self._connection.execute(
                """SELECT model, count(*),
                    coalesce(sum(json_extract(reply, '$.input_tokens')), 0),
                    coalesce(sum(json_extract(reply, '$.output_tokens')), 0),
                    CASE WHEN count(cost) = count(*) THEN sum(cost) END, max(created)
                FROM calls GROUP BY model ORDER BY model"""
            )
            return [ModelTotals(*row) for row in rows]

    def clear(self, model: str | None = None) -> int:
        """Delete one model's replies, or everything. Returns how many replies went."""
        with self._guarded():
            if model is None:
                self._connection.execute("DELETE FROM spending")
            deleted = self._connection.execute(
                "DELETE FROM calls WHERE :model IS NULL OR model = :model", {"model": model}
            ).rowcount
            self._connection.execute("VACUUM")
            self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            return deleted

    def _read(self, key: str) -> Reply | None:
        rows = self._connection.execute("SELECT reply FROM calls WHERE key = ?", (key,)).fetchall()
        return Reply.model_validate_json(rows[0][0]) if rows else None

    def _inspect(self) -> None:
        # Closing a writable connection would fold a leftover log into a file that we refuse.
        mode = "ro" if Path(f"{self.path}-wal").exists() else "rw"
        address = f"{self.path.as_uri()}?mode={mode}"
        with closing(sqlite3.connect(address, uri=True, timeout=_BUSY_SECONDS)) as connection:
            if objection := objection_to(connection):
                raise InputError(f"The store {self.path} {objection}. It was left untouched.")

    def _share_with_other_runs(self) -> None:
        self._connection.execute("PRAGMA synchronous = NORMAL")
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            # SQLite does not wait its turn for this one statement.
            try:
                self._connection.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                    raise
                time.sleep(0.05)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (sqlite3.Error, OSError, ValidationError) as error:
                code = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
                if isinstance(error, OSError) or not code.startswith(_DAMAGE):
                    raise StorageError(
                        f"Cannot write the store {self.path}: {error}. Check the free space and "
                        "permissions, then run the same command again; stored replies are kept."
                    ) from error
                cause = "a reply is unreadable" if isinstance(error, ValidationError) else error
                raise InputError(
                    f"The store {self.path} is damaged or is not a store ({cause}). "
                    "It was left untouched: move it away, or name another with --store."
                ) from error
