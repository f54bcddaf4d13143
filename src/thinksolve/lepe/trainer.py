"""transformers' Trainer, with LePe's loss, order of rows and schedule."""

import atexit
import math
import re
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import peft
import torch
import transformers

from thinksolve.errors import ModelError
from thinksolve.lepe.encoding import Encoded
from thinksolve.lepe.folder import checkpoints_in
from thinksolve.lepe.loss import Loss, collate, in_even_batches
from thinksolve.lepe.recipe import BETAS, Recipe, share_of_rate

OnStep = Callable[[int, int, float], None]
"""Told the step, the number of steps and the loss."""

STEPS_BETWEEN_CHECKPOINTS = 10
CHECKPOINTS_A_RUN = 10
CHECKPOINTS_KEPT = 2
ROWS_AT_ONCE_ON_A_GPU = 4


class WeightedTrainer(transformers.Trainer):  # type: ignore[misc]
    def __init__(
        self, model: Any, rows: Sequence[Encoded], recipe: Recipe, arguments: Any, on_step: OnStep
    ) -> None:
        in_order = in_even_batches(rows, recipe.batch_size, recipe.seed)
        super().__init__(model, arguments, train_dataset=in_order)
        self._loss = Loss(rows, recipe.confidence_weight)
        self.model_accepts_loss_kwargs = False
        self.remove_callback(transformers.PrinterCallback)
        self.add_callback(_Watcher(on_step))

    def get_train_dataloader(self) -> Any:
        # The Trainer's own takes any folder named "datasets" for the library, and fails.
        rows = torch.utils.data.DataLoader(
            self.train_dataset, self.args.train_batch_size, collate_fn=collate
        )
        return self.accelerator.prepare(rows)

    def compute_loss(self, model: Any, inputs: Any, *_: Any, **__: Any) -> Any:
        return self._loss(model, **inputs)

    def create_scheduler(self, num_training_steps: int, optimizer: Any = None) -> Any:
        self.lr_scheduler = torch.optim.lr_scheduler.LambdaLR(
            optimizer or self.optimizer, partial(share_of_rate, steps=num_training_steps)
        )
        return self.lr_scheduler


class _Watcher(transformers.TrainerCallback):  # type: ignore[misc]
    def __init__(self, on_step: OnStep) -> None:
        self._on_step = on_step

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        gap = max(STEPS_BETWEEN_CHECKPOINTS, state.max_steps // CHECKPOINTS_A_RUN)
        control.should_save = state.global_step % gap == 0 or state.global_step == state.max_steps

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        # The Trainer's own limit would also delete a user's copy, such as checkpoint-10-best.
        if state.is_world_process_zero:
            for path in checkpoints_in(Path(args.output_dir))[:-CHECKPOINTS_KEPT]:
                shutil.rmtree(path, ignore_errors=True)

    def on_log(self, args: Any, state: Any, control: Any, logs: Any, **_: Any) -> None:
        if not math.isfinite(logs.get("loss", 0)):
            raise ModelError("The loss is not a number. Restart with a lower --learning-rate.")
        if state.is_world_process_zero and "loss" in logs:
            self._on_step(state.global_step, state.max_steps, logs["loss"])


def training_arguments(recipe: Recipe, checkpoints: Path) -> Any:
    on_gpu = torch.cuda.is_available()
    arguments = transformers.TrainingArguments(
        output_dir=str(checkpoints),
        use_cpu=not on_gpu,
        bf16=on_gpu and torch.cuda.is_bf16_supported(including_emulation=False),
        num_train_epochs=recipe.epochs,
        max_steps=recipe.steps or -1,
        learning_rate=recipe.learning_rate,
        adam_beta1=BETAS[0],
        adam_beta2=BETAS[1],
        seed=recipe.seed,
        save_strategy="no",
        logging_steps=1,
        logging_nan_inf_filter=False,
        disable_tqdm=True,
        report_to="none",
        ddp_find_unused_parameters=False,
    )
    # A process that ends with its group still open may abort.
    atexit.register(arguments.distributed_state.destroy_process_group)
    each = max(1, recipe.batch_size // arguments.world_size)
    most = ROWS_AT_ONCE_ON_A_GPU if on_gpu else 1
    at_once = max(size for size in range(1, most + 1) if each % size == 0)
    arguments.per_device_train_batch_size = at_once
    arguments.gradient_accumulation_steps = each // at_once
    # With several GPUs and no launcher, the Trainer would multiply the batch.
    arguments._n_gpu = min(arguments.n_gpu, 1)
    return arguments


def load_for_training(source: Path, recipe: Recipe, arguments: Any, finished: Path | None) -> Any:
    transformers.set_seed(recipe.seed)
    # Weights that are themselves updated need float32, or small steps round away.
    dtype = torch.bfloat16 if arguments.bf16 and not recipe.full else torch.float32
    load = partial(transformers.AutoModelForCausalLM.from_pretrained, dtype=dtype)
    if recipe.full:
        return load(finished or source)
    model = load(source)
    # The adapter names its base as the user did, not by its place in a cache.
    model.name_or_path = model.config.name_or_path = recipe.base
    if finished:
        return peft.PeftModel.from_pretrained(model, finished)
    adapter = peft.LoraConfig(
        task_type="CAUSAL_LM",
        r=recipe.rank,
        lora_alpha=2 * recipe.rank,
        target_modules=_in_last_layers(model, recipe.layers) if recipe.layers else "all-linear",
    )
    return peft.get_peft_model(model, adapter)


def _in_last_layers(model: Any, count: int) -> list[str]:
    """The names of their linear layers. No gradient is then computed for those below."""
    first = model.config.get_text_config().num_hidden_layers - count
    return [
        name
        for name, module in model.named_modules()
        if isinstance(module, torch.nn.Linear | transformers.Conv1D)
        and (number := re.search(r"\.(\d+)\.", name))
        and int(number[1]) >= first
    ]
