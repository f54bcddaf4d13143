"""One loaded model, and a thread that runs waiting requests in batches."""

from __future__ import annotations

import atexit
import os
import queue
import threading
from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from pathlib import Path

import ctranslate2

from thinksolve.models.backend import CallFailed, Sampling
from thinksolve.models.embedded.batching import Batch, Job, next_batch
from thinksolve.models.embedded.device import load_generator
from thinksolve.models.embedded.tokens import Tokenizer
from thinksolve.prompts.template import Turn
from thinksolve.records import Reply

GATHER_SECONDS = 0.05
MIN_REPLY_ROOM = 16


class Engine:
    def __init__(self, folder: Path) -> None:
        self._tokenizer = Tokenizer(folder)
        self._tokenizing = threading.Lock()
        self._generator = load_generator(folder / "weights", self._tokenizer.pieces([0]))
        self._arrivals: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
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
        job = Job(prompt, sampling, max_tokens, (*sampling.stop, *self._tokenizer.stop))
        self._arrivals.put(job)
        return job.reply

    def _close(self) -> None:
        # The interpreter aborts if it ends while the engine's threads are in a callback.
        self._closing = True
        self._arrivals.put(None)
        self._thread.join()

    def _serve(self) -> None:
        waiting: list[Job] = []
        while True:
            with suppress(queue.Empty):
                while job := self._arrivals.get(timeout=GATHER_SECONDS if waiting else None):
                    waiting.append(job)
            if self._closing:
                return
            waiting = [job for job in waiting if not job.reply.done()]
            if not waiting:
                continue
            batch = next_batch(waiting, self._tokenizer.cache_width)
            running = {job for samples in batch for job in samples}
            waiting = [job for job in waiting if job not in running]
            try:
                self._run(batch)
                problem = "the engine stopped early."
            except Exception as error:
                problem = f"the engine failed: {error}"
            for job in running:
                with suppress(InvalidStateError):
                    job.reply.set_exception(CallFailed("error", problem))

    def _run(self, batch: Batch) -> None:
        # What all prompts start with is read once, and the rest once for all samples of a prompt.
        prompts = [samples[0].prompt for samples in batch]
        shared = os.path.commonprefix([prompt[:-1] for prompt in prompts])  # noqa: RUF071
        first = batch[0][0]
        temperature, top_k, top_p = first.decoding
        if top_k != 1 and first.sampling.seed is not None:
            ctranslate2.set_random_seed(first.sampling.seed)
        self._generator.generate_batch(
            [self._tokenizer.pieces(prompt[len(shared) :]) for prompt in prompts],
            static_prompt=self._tokenizer.pieces(shared) or None,
            cache_static_prompt=False,
            include_prompt_in_result=False,
            num_hypotheses=len(batch[0]),
            max_length=max(job.max_tokens for samples in batch for job in samples),
            end_token=self._tokenizer.end_ids,
            sampling_temperature=temperature,
            sampling_topk=top_k,
            sampling_topp=top_p,
            callback=lambda step: self._take(
                batch[step.batch_id][step.hypothesis_id], step.token_id
            ),
        )

    def _take(self, job: Job, token: int) -> bool:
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
