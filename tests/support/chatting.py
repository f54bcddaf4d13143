"""Models for a conversation on the loopback server, and a terminal to hold one in."""

import json
import os
import re
import signal
import sys
import threading
import time

import pexpect
import pyte

from support.server import Raw, Server

PATIENCE = 120
_PAUSE = b": pause\n\n"


def conversing(request):
    """Doubles the number in the latest question, or the last answer for "And twice that?"."""
    if request.role == "thinker":
        return "Double the number."
    if request.role == "verifier":
        return "It holds.\nVerdict: correct"
    earlier, _, latest = request.prompt.rpartition("New question")
    named = re.findall(r"twice (\d+)", latest) or re.findall(r"Answer: (\d+)", earlier)
    if not named:
        return "I cannot tell what to double."
    number = int(named[-1])
    return f"2 * {number} = {2 * number}.\nThe answer is {2 * number}."


def splitting(*answers, pick=None, verdict="It holds.\nVerdict: correct"):
    """Sample i gives answers[i]."""

    def respond(request):
        if request.role == "solver":
            return (
                f"Working of sample {request.index + 1}.\nThe answer is {answers[request.index]}."
            )
        replies = {"thinker": "Count.", "selector": f"The answer is {pick}.", "verifier": verdict}
        return replies[request.role]

    return respond


def in_two_parts(first, second):
    """A streamed reply that a PausingServer holds after its first part."""

    def event(text, finish_reason):
        delta = {"role": "assistant", "content": text}
        choices = [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
        return f"data: {json.dumps({'id': '1', 'model': 'model', 'choices': choices})}\n\n"

    body = f"{event(first, None)}{_PAUSE.decode()}{event(second, 'stop')}data: [DONE]\n\n"
    return Raw(200, body, {"Content-Type": "text/event-stream"})


class PausingServer(Server):
    """Can stop in the middle of a reply, and tell when a client hangs up."""

    def __init__(self):
        super().__init__(conversing)
        self.go_on = threading.Event()
        self.hung_up = threading.Semaphore(0)
        self._own = threading.local()

    def finish_request(self, request, client_address):
        self._own.socket = request
        super().finish_request(_Pausing(request, self.go_on), client_address)

    def hang(self):
        if not self._own.socket.recv(1):
            self.hung_up.release()
        return super().hang()


class _Pausing:
    def __init__(self, socket, go_on):
        self._socket, self._go_on = socket, go_on

    def __getattr__(self, name):
        return getattr(self._socket, name)

    def sendall(self, data):
        first, pause, rest = bytes(data).partition(_PAUSE)
        self._socket.sendall(first + pause)
        if pause:
            self._go_on.wait(PATIENCE)
            self._socket.sendall(rest)


class Terminal:
    """The command on a pseudo-terminal, and the screen that a person would see."""

    def __init__(self, *arguments, columns=80, rows=200, **environment):
        unset = ("NO_COLOR", "FORCE_COLOR", "COLUMNS", "LINES", "TTY_COMPATIBLE", "TTY_INTERACTIVE")
        inherited = {name: value for name, value in os.environ.items() if name not in unset}
        self.process = pexpect.spawn(
            sys.executable,
            ["-m", "thinksolve", *map(str, arguments)],
            env={**inherited, "TERM": "xterm-256color", "PYTHONUTF8": "1", **environment},
            dimensions=(rows, columns),
            # Tests that a script runs in the background would pass on an ignored Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self.process.delaybeforesend = None
        self.screen = pyte.Screen(columns, rows)
        self.screen.write_process_input = self.process.send
        self.written = b""
        self._stream = pyte.ByteStream(self.screen)

    @property
    def text(self):
        # The screen's own `display` is slow, since it draws every empty cell.
        rows = (self.screen.buffer[place] for place in range(self.screen.lines))
        lines = ("".join(row[x].data for x in range(max(row, default=-1) + 1)) for row in rows)
        return "\n".join(line.rstrip() for line in lines).strip()

    def type(self, keys):
        self.process.send(keys)

    def enter(self, keys):
        """Send an entry at the prompt, and wait until it has been taken."""
        self.wait_for_prompt()
        ends = self.written.count(b"\x1b[?2004l")
        self.type(f"{keys}\r")
        self._wait(lambda: self.written.count(b"\x1b[?2004l") > ends, "the entry to be taken")

    def wait_for(self, pattern):
        self._wait(lambda: re.search(pattern, self.text), pattern)
        return re.search(pattern, self.text)

    def wait_for_prompt(self):
        self.wait_for("Ask a question, or type")

    def exit_status(self):
        self._wait(self.process.eof, "the end")
        return self.process.wait()

    def close(self):
        self.process.close(force=True)

    def _wait(self, is_there, what):
        deadline = time.monotonic() + PATIENCE
        while not is_there():
            has_time = time.monotonic() < deadline and not self.process.eof()
            assert has_time, f"Waited for {what}. The screen shows:\n{self.text}"
            self._read()

    def _read(self):
        try:
            data = self.process.read_nonblocking(1 << 16, timeout=0.2)
        except (pexpect.TIMEOUT, pexpect.EOF):
            return
        self.written += data
        self._stream.feed(data)
