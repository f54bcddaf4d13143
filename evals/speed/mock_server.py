"""An OpenAI-compatible server in a process of its own, so that its CPU time is not the client's."""

import asyncio
import json
import subprocess
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

PLAN = "First multiply to find how many there are in all. Then subtract the broken ones."
SOLUTION = (
    "Each box holds 12 eggs, and this is attempt {seed}.\nSo Tom starts with {boxes} * 12 eggs.\n"
    "He breaks 5 of them, which leaves {boxes} * 12 - 5 = {answer} eggs.\nThe answer is {answer}."
)
VERDICT = "My own working multiplies by 12 and takes 5 away. The two agree.\nVerdict: correct"
IN_DSPY_FORM = f"<working>\n{SOLUTION}\n</working>\n\n<answer>\n{{answer}}\n</answer>"
LISTED_TOKENS = 200
"""How many log-probabilities a reply has, if they are asked for."""


def question(number: int) -> str:
    """Each has its own answer, so that neither the store nor any cache has met it."""
    return f"A box holds 12 eggs. Tom buys {number + 2} boxes and breaks 5 eggs. How many are left?"


@contextmanager
def mock_server(seconds_a_call: float = 0) -> Iterator[str]:
    """Gives its address. A GET of any path gives the latest requests' bodies."""
    command = [sys.executable, __file__, str(seconds_a_call)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}/v1"
        finally:
            server.terminate()


def text_for(body: dict[str, Any], index: int) -> str:
    instructions, prompt = body["messages"][0]["content"], body["messages"][-1]["content"]
    if "Verdict" in instructions:
        return VERDICT
    if "only the plan" in prompt:
        return PLAN
    boxes = int(prompt.partition("buys ")[2].split()[0])
    form = IN_DSPY_FORM if "<working>" in instructions else SOLUTION
    return form.format(seed=body.get("seed", 0) + index, boxes=boxes, answer=boxes * 12 - 5)


def completion(body: dict[str, Any]) -> dict[str, Any]:
    token = {"token": " eggs", "logprob": -0.25, "bytes": list(b" eggs"), "top_logprobs": []}
    choices = [
        {
            "index": index,
            "message": {"role": "assistant", "content": text_for(body, index)},
            "finish_reason": "stop",
            "logprobs": {"content": [token] * LISTED_TOKENS} if body.get("logprobs") else None,
        }
        for index in range(body.get("n") or 1)
    ]
    written = 50 * len(choices)
    usage = {"prompt_tokens": 300, "completion_tokens": written, "total_tokens": 300 + written}
    head = {"id": "1", "object": "chat.completion", "created": 0, "model": body["model"]}
    return head | {"choices": choices, "usage": usage}


async def serve(seconds_a_call: float) -> None:
    latest: deque[dict[str, Any]] = deque(maxlen=100)

    async def reply_to(head: bytes, reader: asyncio.StreamReader) -> Any:
        if head.startswith(b"GET"):
            return list(latest)
        length = int(head.lower().partition(b"content-length:")[2].split()[0])
        latest.append(body := json.loads(await reader.readexactly(length)))
        await asyncio.sleep(seconds_a_call)
        return completion(body)

    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                reply = json.dumps(await reply_to(await reader.readuntil(b"\r\n\r\n"), reader))
                headers = f"Content-Type: application/json\r\nContent-Length: {len(reply)}"
                writer.write(f"HTTP/1.1 200 OK\r\n{headers}\r\n\r\n{reply}".encode())
        writer.close()

    server = await asyncio.start_server(converse, "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(float(sys.argv[1])))
