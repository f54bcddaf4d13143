"""Writing small outputs whole, so that a failure leaves the old ones in place."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from thinksolve.errors import InputError, StorageError


def make_folder(path: Path) -> Path:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {path}: {error.strerror}.") from None
    return path


def replace_files(texts: Mapping[Path, str]) -> None:
    """None is replaced until all are on disk."""
    drafts = {path: path.with_name(f".{path.name}.{uuid4().hex}") for path in texts}
    try:
        for path, draft in drafts.items():
            with draft.open("xb") as file:
                file.write(texts[path].encode("utf-8", "replace"))
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise StorageError(
            f"Cannot write {path}: {error.strerror}. Check the folder, its free space and its "
            "permissions, then try again; stored replies are not paid for twice."
        ) from error
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()
