"""The learning stage: check the folder, train or resume, and publish."""

import hashlib
import json
import logging
import shutil
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from thinksolve.errors import InputError
from thinksolve.lepe.artifacts import TRAINING_FILE, Trained, publish
from thinksolve.lepe.encoding import Encoded, encode
from thinksolve.lepe.folder import (
    Folder,
    Method,
    TrainingRow,
    checkpoints_in,
    write_text,
)
from thinksolve.lepe.pool import wording_of
from thinksolve.lepe.recipe import Recipe
from thinksolve.providers.embedded.source import fetch, identify
from thinksolve.providers.profile import FORMAT, PROFILE_FILE
from thinksolve.providers.spec import is_embedded
from thinksolve.runs.lock import sole_run
from thinksolve.storage.ownership import clear
from thinksolve.validation.formats import check_replaceable

log = logging.getLogger(__name__)

_STATE = "trainer_state.json"
_LIBRARIES = ("accelerate", "peft", "torch", "transformers")


def train(
    folder: str | Path,
    *,
    method: Method = "lepe",
    base: str | Path | None = None,
    restart: bool = False,
    on_step: Callable[[int, int, float], None] = lambda step, steps, loss: None,
    **settings: Any,
) -> Trained | None:
    """Fine-tune on `train.jsonl`, from the last checkpoint if there is one.

    Args:
        base: A Hub id or a folder. By default, the `local:` model whose experience it is.
        restart: Discard the checkpoints.
        on_step: Told the step, the number of steps and the loss.
        settings: `full`, `rank`, `layers`, `int8`, `epochs`, `steps`, `batch_size`,
            `learning_rate`, `confidence_weight` and `seed`.

    Under a launcher, every process but the first returns None.
    """
    lepe = Folder.at(folder)
    home, rows = lepe.of_method(method), lepe.training_rows(method)
    collection = lepe.collection() if lepe.collection_file.exists() else None
    for name in (PROFILE_FILE, TRAINING_FILE):
        check_replaceable(home / "model" / name, FORMAT)
    recipe = checked_recipe(collection.solver if collection else "", base, **settings)
    if collection:
        _check_rows_are_current(lepe, rows)
    fingerprint = _fingerprint(recipe, rows)
    from thinksolve.lepe.frozen import frozen_in_int8
    from thinksolve.lepe.trainer import WeightedTrainer, load_for_training, training_arguments

    checkpoints = home / "checkpoints"
    arguments = training_arguments(recipe, checkpoints)
    is_first = arguments.process_index == 0
    with sole_run(checkpoints) if is_first else nullcontext(), warnings.catch_warnings():
        # Offline, peft says at every save that it assumes the vocabulary is unchanged. It is.
        warnings.filterwarnings("ignore", "Could not find a config file")
        with arguments.main_process_first(local=False):
            last = _last_checkpoint(checkpoints, fingerprint, restart and is_first)
            source = fetch(recipe.base)
        tokenizer, window = _tokenizer_of(source, recipe.base)
        encoded = _fitting([encode(row, tokenizer) for row in rows], window)

        state = json.loads((last / _STATE).read_bytes()) if last else {}
        # Resumed at its end, the Trainer would take one step more.
        is_finished = bool(state) and state["global_step"] >= state["max_steps"]
        model = load_for_training(source, recipe, arguments, last if is_finished else None)
        history = state.get("log_history", [])
        if not is_finished:
            trainer = WeightedTrainer(model, encoded, recipe, arguments, on_step)
            in_int8 = frozen_in_int8(model, encoded[0].tokens, encoded[-1].tokens)
            with in_int8 if recipe.int8 and arguments.use_cpu else nullcontext():
                trainer.train(resume_from_checkpoint=last and str(last))
            history = trainer.state.log_history
        if not is_first:
            arguments.distributed_state.wait_for_everyone()
            return None
        losses = [entry["loss"] for entry in history if "loss" in entry]
        trained = Trained(
            fingerprint=fingerprint,
            method=method,
            recipe=recipe,
            rows=len(encoded),
            losses=losses,
            model=home / "model",
            adapter=None if recipe.full else home / "adapter",
        )
        # Writing it again would make it a new model to the store.
        if not (is_finished and _is_published(trained)):
            publish(model, tokenizer, trained, rows, collection)
        # The others wait, since a launcher ends every process if one ends badly.
        arguments.distributed_state.wait_for_everyone()
        return trained


def _is_published(trained: Trained) -> bool:
    records = [each / TRAINING_FILE for each in (trained.model, trained.adapter) if each]
    return all(
        path.is_file() and trained.fingerprint in path.read_text("utf-8") for path in records
    )


def _check_rows_are_current(lepe: Folder, rows: list[TrainingRow]) -> None:
    collected = {wording_of(each.question) for each in lepe.experience()}
    if {row.wording for row in rows if row.wording} not in (set(), collected):
        log.warning(
            "The rows are not of the questions last collected. If they should be, run: "
            "thinksolve lepe build %s", lepe.path,
        )  # fmt: skip


def checked_recipe(solver: str, base: str | Path | None = None, **settings: Any) -> Recipe:
    """Raises InputError if it could not be followed here."""
    if base is None and not is_embedded(solver):
        raise InputError("Name the solver's weights with --base: a Hub id or a folder.")
    recipe = Recipe(base=str(base or solver).removeprefix("local:"), **settings)
    identify(recipe.base)
    if not all(map(find_spec, _LIBRARIES)):
        raise InputError(
            "Training needs thinksolve's 'train' extra (in a checkout: pip install '.[train]')."
        )
    return recipe


def _fingerprint(recipe: Recipe, rows: list[TrainingRow]) -> str:
    records = (row.model_dump_json(exclude_defaults=True) for row in rows)
    parts = [identify(recipe.base), recipe.as_digested(), *records]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def _last_checkpoint(checkpoints: Path, fingerprint: str, restart: bool) -> Path | None:
    mark = checkpoints / "fingerprint"
    if not mark.is_file():  # so another program trained here
        for path in checkpoints_in(checkpoints):
            clear(path)
    if restart:
        for path in checkpoints_in(checkpoints):
            shutil.rmtree(path)
    # The Trainer writes its state last, so a checkpoint without one was cut short.
    whole = [
        path
        for path in checkpoints_in(checkpoints)
        if (path / _STATE).is_file() and (path / _STATE).read_bytes().rstrip().endswith(b"}")
    ]
    if not (mark.is_file() and mark.read_text() == fingerprint):
        if whole:
            raise InputError(
                f"The checkpoints in {checkpoints} are of other rows or settings. Give the same "
                "ones to resume, or --restart to discard them."
            )
        write_text(mark, fingerprint)
    last = whole[-1] if whole else None
    if last:
        log.info("Resuming from %s.", last)
    return last


def _tokenizer_of(source: Path, name: str) -> tuple[Any, int]:
    import transformers

    try:
        config = transformers.AutoConfig.from_pretrained(source).get_text_config()
        tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"Cannot load {name}: {cause} Name a transformers model.") from None
    return tokenizer, getattr(config, "max_position_embeddings", 2048)


def _fitting(rows: list[Encoded], window: int) -> list[Encoded]:
    """Cutting a long row would cut off its confidence."""
    fitting = [row for row in rows if len(row.tokens) <= window]
    if not fitting:
        raise InputError(f"No row fits the model's {window:,} tokens. Use a longer model.")
    if left_out := len(rows) - len(fitting):
        log.warning("Rows longer than the model's %d tokens are left out: %d.", window, left_out)
    return fitting
