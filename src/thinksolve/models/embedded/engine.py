"""One loaded model, and a thread that runs waiting requests in batches."""

from __future__ import annotations

import atexit
import os
import queue
import threading
from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import ctranslate2

from thinksolve.models.backend import CallFailed, Sampling
from thinksolve.models.embedded.device import load_generator
from thinksolve.models.embedded.tokens import Tokenizer
from thinksolve.prompts.template import Turn
from thinksolve.records import Reply

GATHER_SECONDS = 0.05
MAX_BATCH = 32
MIN_BATCH_OF_ONE_PROMPT = 5
# Each sequence holds its own copy of the attention cache, which is the bulk of a batch's memory.
MAX_BATCH_PROMPT_TOKENS = 3072
# A batch reads the excess of its longer prompts one slow token at a time.
MAX_LENGTH_GAP = 24
MIN_REPLY_ROOM = 16
# The engine sorts the whole vocabulary at each step unless it is given a top-k.
DEFAULT_TOP_K = 50


@dataclass(eq=False)
class _Job:
    prompt: list[int]
    sampling: Sampling
    max_tokens: int
    stop: tuple[str, ...]
    reply: Future[Reply] = field(default_factory=Future)
    output: list[int] = field(default_factory=list)

    @property
    def decoding(self) -> tuple[float, int, float]:
        """Temperature, top-k and top-p, which a batch must share."""
        sampling = self.sampling
        if not sampling.temperature:
            return 1.0, 1, 1.0
        return sampling.temperature, sampling.top_k or DEFAULT_TOP_K, sampling.top_p or 1.0


class Engine:
    def __init__(self, folder: Path) -> None:
        self._tokenizer = Tokenizer(folder)
        self._tokenizing = threading.Lock()
        self._generator = load_generator(folder / "weights", self._tokenizer.pieces([0]))
        self._arrivals: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._closing = False
        self._thread = threading.Thread(target=self._serve, name="thinksolve-engine", daemon=True)
        self._thread.start()
        atexit.register(self._close)

    def submit(self, turns: Sequence[Turn], sampling: Sampling) -> Future[Reply]:
        """Queue a request. Cancelling the future stops it at the next token."""
        with self._tokenizing:
            prompt = self._tokenizer.encode(turns)
        window = self._tokenizer.context_window
        room = window - len(prompt)
        if room < MIN_REPLY_ROOM:
            raise CallFailed(
                "overflow",
                f"the prompt has {len(prompt):,} tokens and the model holds {window:,}. "
                "Shorten it, or use a model with a longer context.",
            )
        max_tokens = min(sampling.max_tokens or room, room)
        job = _Job(prompt, sampling, max_tokens, (*sampling.stop, *self._tokenizer.stop))
        self._arrivals.put(job)
        return job.reply

    def _close(self) -> None:
        # The interpreter aborts if it ends while the engine's threads are in a callback.
        self._closing = True
        self._arrivals.put(None)
        self._thread.join()

    def _serve(self) -> None:
        waiting: list[_Job] = []
        while True:
            with suppress(queue.Empty):
                while job := self._arrivals.get(timeout=GATHER_SECONDS if waiting else None):
                    waiting.append(job)
            if self._closing:
                return
            waiting = [job for job in waiting if not job.reply.done()]
            if not waiting:
                continue
            batch = _next_batch(waiting)
            waiting = [job for job in waiting if job not in batch]
            try:
                self._run(batch)
                problem = "the engine stopped early."
            except Exception as error:
                problem = f"the engine failed: {error}"
            for job in batch:
                with suppress(InvalidStateError):
                    job.reply.set_exception(CallFailed("error", problem))

    def _run(self, batch: list[_Job]) -> None:
        # The shared start is read once for the whole batch. Each prompt keeps a token to start on.
        shared = os.path.commonprefix([job.prompt[:-1] for job in batch])  # noqa: RUF071
        temperature, top_k, top_p = batch[0].decoding
        if top_k != 1 and batch[0].sampling.seed is not None:
            ctranslate2.set_random_seed(batch[0].sampling.seed)
        self._generator.generate_batch(
            [self._tokenizer.pieces(job.prompt[len(shared) :]) for job in batch],
            static_prompt=self._tokenizer.pieces(shared) or None,
            cache_static_prompt=False,
            include_prompt_in_result=False,
            max_length=max(job.max_tokens for job in batch),
            end_token=self._tokenizer.end_ids,
            sampling_temperature=temperature,
            sampling_topk=top_k,
            sampling_topp=top_p,
            callback=lambda step: self._take(batch[step.batch_id], step.token_id),
        )

    def _take(self, job: _Job, token: int) -> bool:
        """Add a token to a job, and say whether the job is over."""
        if self._closing or job.reply.done():
            return True
        job.output.append(token)
        complete = token in self._tokenizer.end_ids
        capped = len(job.output) >= job.max_tokens
        if not (complete or capped or job.stop):
            return False
        with self._tokenizing:
            text = self._tokenizer.decode(job.output)
        for stop in job.stop:
            text, found, _ = text.partition(stop)
            complete = complete or bool(found)
        if complete or capped:
            reply = Reply(
                text=text,
                ending="complete" if complete else "truncated",
                input_tokens=len(job.prompt),
                output_tokens=len(job.output),
            )
            with suppress(InvalidStateError):
                job.reply.set_result(reply)
        return complete or capped


def _next_batch(waiting: list[_Job]) -> list[_Job]:
    """The oldest job, and those that can run beside it at little cost."""
    oldest = waiting[0]

    def gap(job: _Job) -> int:
        return abs(len(job.prompt) - len(oldest.prompt))

    alike = [job for job in waiting if job.decoding == oldest.decoding]
    batch = [job for job in alike if job.prompt == oldest.prompt]
    # One other prompt in the batch would have every sample read its question for itself.
    if len(batch) < MIN_BATCH_OF_ONE_PROMPT:
        batch = sorted((job for job in alike if gap(job) <= MAX_LENGTH_GAP), key=gap)
    return batch[: max(1, min(MAX_BATCH, MAX_BATCH_PROMPT_TOKENS // len(oldest.prompt)))]
