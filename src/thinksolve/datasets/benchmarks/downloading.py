"""Fetch a split's files into the cache, once, and check them."""

from __future__ import annotations

import hashlib
import json
import logging
from collections.abc import Iterable
from fnmatch import fnmatchcase
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from thinksolve.datasets.benchmarks.benchmark import Problem, Source
from thinksolve.errors import InputError
from thinksolve.home import cache_folder

TIMEOUT_SECONDS = 30


def known_checksums() -> dict[str, str]:
    """Path in a data folder -> SHA-256. The file is the output of `sha256sum`."""
    lines = (files(__package__) / "checksums.txt").read_text("utf-8").splitlines()
    return {path: digest for digest, path in (line.split("  ", 1) for line in lines)}


def content_checksum(problems: Iterable[Problem]) -> str:
    content = [(p.id, p.question.text, p.question.choices, p.gold) for p in problems]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def download(source: Source) -> list[Path]:
    """A source with a `content_sha256` comes back unchecked: the caller checks what it reads."""
    if source.content_sha256:
        return [_fetch(source.url, source.path, None)]
    checksums = known_checksums()
    if "*" not in source.path:
        return [_fetch(source.url, source.path, checksums[source.path])]
    return [
        _fetch(f"{source.url}/{quote(Path(path).name)}", path, digest)
        for path, digest in checksums.items()
        if fnmatchcase(path, source.path)
    ]


def wrong_checksum(url: str, path: str) -> InputError:
    return InputError(
        f"The download from {url} has the wrong checksum and was discarded. {_by_hand(path)}"
    )


def _by_hand(path: str) -> str:
    return f"Try again, or save a copy as DIR/{path} and pass --data-dir DIR."


def _fetch(url: str, path: str, sha256: str | None) -> Path:
    # Imported late, so that commands that download nothing start sooner.
    import pooch  # type: ignore[import-untyped, unused-ignore]
    import requests

    target = cache_folder() / "benchmarks" / path
    # pooch writes to standard error through a handler of its own.
    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
        pooch.retrieve(url, sha256, fname=target.name, path=target.parent, downloader=downloader)
    except requests.RequestException as error:
        if isinstance(error, requests.HTTPError) and error.response is not None:
            cause = f"the server answered {error.response.status_code}"
        elif isinstance(error, requests.Timeout):
            cause = f"no reply came in {TIMEOUT_SECONDS} seconds"
        else:
            cause = f"the connection failed ({type(error).__name__})"
        raise InputError(f"Cannot download {url}: {cause}. {_by_hand(path)}") from error
    except OSError as error:
        raise InputError(
            f"Cannot write {target}: {error.strerror or 'permission denied'}. "
            "Set THINKSOLVE_HOME to a writable folder, or pass --data-dir."
        ) from error
    except ValueError as error:
        raise wrong_checksum(url, path) from error
    finally:
        logger.setLevel(level)
    return target
