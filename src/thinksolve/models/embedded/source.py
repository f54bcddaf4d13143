"""Finding a model's original weights: a folder, or a download from the Hugging Face Hub."""

import hashlib
import logging
import re
from pathlib import Path

from thinksolve.errors import InputError, ModelError
from thinksolve.home import chosen_home, user_path

log = logging.getLogger(__name__)

_HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja"]
_NOT_NEEDED = ["*/*", "consolidated*", "training_args.bin"]


def identify(name: str) -> str:
    """Text that changes when the weights do. Raises InputError for a name that cannot be one."""
    folder = user_path(name)
    if not folder.is_dir():
        if not _HUB_ID.fullmatch(name):
            raise InputError(f"'{name}' is neither a folder nor a Hub id such as ORG/MODEL.")
        return name
    if not (folder / "config.json").is_file():
        for merged in (folder / "model", folder.resolve().parent / "model"):
            if (merged / "config.json").is_file():
                raise InputError(f"{folder} is not a whole model. Did you mean {merged}?")
        raise InputError(f"{folder} has no config.json. Give a folder made by save_pretrained.")
    files = sorted(
        (path.name, path.stat().st_size, path.stat().st_mtime_ns)
        for path in folder.iterdir()
        if path.is_file() and path.suffix not in (".md", ".svg")
    )
    digest = hashlib.sha256(repr((str(folder.resolve()), files)).encode()).hexdigest()
    return f"{folder.resolve().name}@{digest[:16]}"


def fetch(name: str) -> Path:
    """The folder that holds the weights, downloading them with a progress bar if need be."""
    if (folder := user_path(name)).is_dir():
        return folder
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    home = chosen_home()
    in_usual_cache = isinstance(try_to_load_from_cache(name, "config.json"), str)
    cache = home / "cache" / "hub" if home and not in_usual_cache else None
    log.info("Fetching %s from the Hugging Face Hub.", name)
    for weights in ("*.safetensors", "*.bin"):
        try:
            snapshot = snapshot_download(
                name,
                cache_dir=cache,
                allow_patterns=[*_SMALL_FILES, weights],
                ignore_patterns=_NOT_NEEDED,
            )
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise ModelError(
                f"Cannot download {name} ({cause}). Check the name and the network; "
                "a gated model needs HF_TOKEN."
            ) from error
        if any(Path(snapshot).glob(weights)):
            return Path(snapshot)
    raise ModelError(f"{name} has no safetensors or PyTorch weights. Name a transformers model.")
