"""A chat model that follows a script. It is the only thing that the tests fake."""

from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import Field


class Call:
    def __init__(self, messages, index, options):
        self.turns = [(message.type, message.text) for message in messages]
        self.request = messages[-1].text
        self.index = index
        self.options = options


class Scripted(BaseChatModel):
    """`script` is one reply, a list with a reply for each sample, or a function of the Call.

    A reply is text, an AIMessage, or an exception to raise.
    """

    script: Any
    model: str = "scripted"
    calls: Any = Field(default_factory=list)

    @property
    def _llm_type(self):
        return "scripted"

    def _generate(self, messages, stop=None, run_manager=None, **options):
        call = Call(messages, run_manager.metadata.get("sample_index"), options)
        self.calls.append(call)
        reply = self.script(call) if callable(self.script) else self.script
        reply = reply[call.index] if isinstance(reply, list) else reply
        if isinstance(reply, Exception):
            raise reply
        message = AIMessage(reply) if isinstance(reply, str) else reply.model_copy()
        return ChatResult(generations=[ChatGeneration(message=message)])


def answering(*answers, model="scripted"):
    """A solver whose sample i gives answers[i]. Anything but text or a number is sent as it is."""
    script = [
        f"Working of sample {index}.\nThe answer is {answer}."
        if isinstance(answer, str | int | float)
        else answer
        for index, answer in enumerate(answers)
    ]
    return Scripted(script=script, model=model)


def cut_off(text):
    return AIMessage(text, response_metadata={"finish_reason": "length"})
