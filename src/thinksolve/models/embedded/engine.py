"""One loaded model, and the thread that runs its requests."""

import atexit
import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress

from thinksolve.errors import InputError
from thinksolve.models.backend import CallFailed, Sampling
from thinksolve.models.embedded.batching import Batch
from thinksolve.models.embedded.device import load_model
from thinksolve.models.embedded.job import Completion, Job
from thinksolve.models.embedded.tokens import Tokenizer
from thinksolve.prompts.template import Turn

GATHER_SECONDS = 0.03
MIN_REPLY_ROOM = 16

# Each model uses every core, and two at once would spend their time waiting on each other.
_cores = threading.Lock()


class Engine:
    def __init__(self, name: str) -> None:
        model, folder = load_model(name)
        self._tokenizer = Tokenizer(folder)
        self._batch = Batch(model)
        self._arrivals: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._closing = False
        self._thread = threading.Thread(target=self._serve, name="thinksolve-engine", daemon=True)
        self._thread.start()
        atexit.register(self._close)

    def submit(
        self,
        turns: Sequence[Turn],
        sampling: Sampling,
        on_text: Callable[[str], None] | None = None,
    ) -> Future[Completion]:
        """Queue a request. Cancelling the future stops it at the next token."""
        if not self._thread.is_alive():
            raise CallFailed(
                "unreachable",
                "the engine does not survive a fork. Start processes with the 'spawn' method.",
            )
        try:
            prompt = self._tokenizer.encode(turns)
        except InputError as error:
            raise CallFailed("rejected", str(error)) from None
        window = self._tokenizer.context_window
        if window - len(prompt) < MIN_REPLY_ROOM:
            raise CallFailed(
                "overflow",
                f"the prompt has {len(prompt):,} tokens and the model holds {window:,}. "
                "Shorten it, or use a model with a longer context.",
            )
        job = Job(prompt, sampling, self._tokenizer, on_text)
        self._arrivals.put(job)
        return job.reply

    def _close(self) -> None:
        # The interpreter aborts if it ends while this thread is inside torch.
        self._closing = True
        self._arrivals.put(None)
        self._thread.join()

    def _serve(self) -> None:
        while True:
            self._gather()
            if self._closing:
                return
            try:
                with _cores:
                    self._batch.step()
            except Exception as error:
                self._batch.fail_running(f"the engine failed: {error}")

    def _gather(self) -> None:
        """Take new requests. One is a sign of more: the samples of a wave come one by one."""
        with suppress(queue.Empty):
            job = self._arrivals.get(block=self._batch.is_idle)
            while job:
                self._batch.waiting.append(job)
                job = self._arrivals.get(timeout=GATHER_SECONDS)
