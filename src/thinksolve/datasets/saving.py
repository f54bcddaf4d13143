"""Writing files whole, so that neither a failure nor another process sees half of one."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from thinksolve.errors import InputError, StorageError

_USUAL_FIX = (
    "Check the folder, its free space and its permissions, then try again; stored replies are not "
    "paid for twice."
)


def make_folder(path: Path) -> Path:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {path}: {error.strerror}.") from None
    return path


def replace_files(contents: Mapping[Path, str | bytes], fix: str = _USUAL_FIX) -> None:
    """None is replaced until all are on disk."""
    drafts = {path: path.with_name(f".{path.name}.{uuid4().hex}") for path in contents}
    try:
        for path, draft in drafts.items():
            data = contents[path]
            with draft.open("xb") as file:
                file.write(data.encode("utf-8", "replace") if isinstance(data, str) else data)
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}. {fix}") from error
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()
