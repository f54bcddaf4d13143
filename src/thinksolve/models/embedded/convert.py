"""Converting transformers weights for CTranslate2, and checking that the copy is faithful."""

import logging
from pathlib import Path
from typing import Any

import ctranslate2
import torch
import transformers

from thinksolve.models.embedded.smoothing import computing_in_float32, smooth
from thinksolve.models.embedded.tokens import Tokenizer
from thinksolve.prompts.template import Turn

log = logging.getLogger(__name__)

# Nats a token. Rounding that does no harm adds a few hundredths; a broken copy adds several.
MAX_ADDED_LOSS = 0.25

_SMOOTHING_TEXT = (
    Turn("user", "A shop sells pens at $1.25 each. Lena buys 8 and pays with $20. Her change?"),
    Turn("assistant", "The pens cost 8 * 1.25 = $10.\nShe gets 20 - 10 = $10.\nThe answer is 10."),
    Turn("user", "Which gas do plants take in?\n(A) helium\n(B) carbon dioxide\n(C) argon"),
    Turn("assistant", "**Photosynthesis** uses carbon dioxide, so (B) is right.\nVerdict: correct"),
    Turn("user", "Solve \\(x^2 - 49 = 0\\), then say it in Python. 请用中文回答。"),
    Turn(
        "assistant", "因为 $x^2 = 49$，所以 \\boxed{x = \\pm 7}。\n```python\nprint([-7, 7])\n```"
    ),
    Turn("user", "Thanks! Now plan, in two sentences, how I might compare 3/4 with 65%."),
    Turn("assistant", "First, write both as decimals. Then see which one is the larger number."),
    Turn("user", "Who wrote about Sherlock Holmes, and when did the first story appear?"),
)
_CHECKING_TEXT = (
    Turn("user", "A train covers 180 km in 3 hours. How far does it go in 5 hours at that speed?"),
    Turn("assistant", "Its speed is 180 / 3 = 60 km an hour, so it goes 60 * 5 = 300 km."),
    Turn("user", "Why does ice float on water, while most solids sink in their own liquid?"),
)


class _Converter(ctranslate2.converters.TransformersConverter):  # type: ignore[misc]
    """Smooths the model on its way through, and notes how well the original predicts a text."""

    def __init__(self, source: Path, tokenizer: Tokenizer) -> None:
        super().__init__(str(source))
        self._smoothing_ids = tokenizer.encode(_SMOOTHING_TEXT)[: tokenizer.context_window]
        self.checking_ids = tokenizer.encode(_CHECKING_TEXT)[: tokenizer.context_window]
        self.original_loss = 0.0

    def load_model(self, *arguments: Any, **options: Any) -> Any:
        model = super().load_model(*arguments, **options)
        ids = torch.tensor([self.checking_ids])
        with computing_in_float32(model):
            self.original_loss = float(model(ids, labels=ids, use_cache=False).loss)
        smooth(model, self._smoothing_ids)
        return model


def convert(source: Path, target: Path) -> None:
    """Write an int8 copy with its tokenizer, or a float32 one if int8 would harm the model."""
    tokenizer = Tokenizer(source)
    for precision in ("int8_float32", "float32"):
        converter = _Converter(source, tokenizer)
        converter.convert(str(target / "weights"), quantization=precision, force=True)
        copy = ctranslate2.Generator(str(target / "weights"))
        (scored,) = copy.score_batch([tokenizer.pieces(converter.checking_ids)])
        del copy
        added_loss = -sum(scored.log_probs) / len(scored.log_probs) - converter.original_loss
        log.debug("%s adds %.3f nats a token", precision, added_loss)
        if added_loss <= MAX_ADDED_LOSS:
            break
        log.warning("This model loses accuracy as %s, so it will not be used so.", precision)
    else:
        raise ValueError("the converted model does not predict as the original does")
    tokenizer.save(target)
    transformers.AutoConfig.from_pretrained(source).save_pretrained(target)
    if (generation := source / "generation_config.json").is_file():
        (target / generation.name).write_bytes(generation.read_bytes())
