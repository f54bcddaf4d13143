"""Writing a small output whole, so that a failure leaves the old one in place."""

from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from thinksolve.errors import StorageError


def replace_file(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.{uuid4().hex}")
    try:
        draft.write_bytes(text.encode("utf-8", "replace"))
        draft.replace(path)
    except OSError as error:
        raise StorageError(
            f"Cannot write {path}: {error.strerror}. Check the free space and permissions, then "
            "run the same command again; stored replies are not paid for twice."
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()
