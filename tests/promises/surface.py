"""The public surface, as one fact a line. Run this file to add new facts to surface.txt.

Whatever only widens the surface must only add lines, so each alternative of a type has its own.
"""

import dataclasses
import inspect
import json
import re
from importlib import import_module
from itertools import product
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Literal, Self, Union, get_args, get_origin, get_type_hints

import click
from langchain_core.language_models import FakeListChatModel
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel

import thinksolve
from thinksolve import InputError, Policy, ThinksolveError, evals
from thinksolve.cli import INTERRUPTED, commands
from thinksolve.cli.chat.slash import COMMANDS
from thinksolve.cli.settings import Settings
from thinksolve.datasets import Columns
from thinksolve.datasets.benchmarks import BENCHMARKS
from thinksolve.datasets.cells import RESULT_COLUMNS
from thinksolve.datasets.names import _MEANINGS
from thinksolve.evals.methods import METHODS
from thinksolve.evals.suite import Suite
from thinksolve.lepe.methods import METHODS as LEPE_METHODS
from thinksolve.lepe.recipe import Recipe
from thinksolve.models.spec import KINDS
from thinksolve.prompts.library import PLACEHOLDERS

RECORD = Path(__file__).with_name("surface.txt")
COMMAND = ".venv/bin/python tests/promises/surface.py"

PACKAGES = ("thinksolve", "thinksolve.answers", "thinksolve.evals", "thinksolve.lepe")
# Helpers that other modules need, and that the manual does not offer to users.
INTERNAL = {
    "Calibration.check_fit_for", "Formula.*", "LepeReport.exams", "Matrix.of",
    "Comparison.of", "Policy.seed_for", "Question.checked", "Rate.among", "Rate.of", "Report.of",
    "Role.for_another_job", "RoleUsage.total", "RunSummary.counting",
    "Usage.of_role", "Usage.total", "Variant.*",
}  # fmt: skip

_NO_DEFAULT = inspect.Parameter.empty
_SOME_DEFAULT = ...


def current():
    types = _Types()
    sections = (_python(types), _graphs(types), _settings(types), _command(commands.thinksolve))
    # The records come last, since the others name them.
    return {fact for facts in (*sections, _names(), types.records()) for fact in facts}


def recorded(path=RECORD):
    return set(path.read_text("utf-8").splitlines())


def record(facts, path=RECORD):
    """Add to the file. No line is ever removed."""
    lines = sorted(facts | (recorded(path) if path.exists() else set()))
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8", newline="\n")


class _Types:
    """Names types without their modules, and remembers which of our records it has met."""

    def __init__(self):
        self._met = {}
        self._waiting = []

    def facts(self, subject, hint, default=_NO_DEFAULT):
        shown = "" if default is _NO_DEFAULT else f" = {_shown(default)}"
        for kind in self.alternatives(hint):
            if not kind.startswith('"') and kind != "None":
                yield f"{subject}: {kind}{shown}"
            elif kind != "None":
                yield from (f"{subject}: str{shown}", f"{subject} may be {kind}")
            elif default is not None:
                yield f"{subject} may be None"

    def alternatives(self, hint):
        origin, inner = get_origin(hint), get_args(hint)
        if origin is Annotated:
            return self.alternatives(inner[0])
        if origin in (Union, UnionType):
            return [kind for each in inner for kind in self.alternatives(each)]
        if origin is Literal:
            # A format's number is meant to rise.
            return [json.dumps(value) if isinstance(value, str) else "int" for value in inner]
        if isinstance(hint, list):
            return self._combined("", hint)
        if origin is None:
            return [self._name(hint)]
        if origin.__module__ in ("builtins", "collections.abc") and inner:
            return self._combined(origin.__name__, inner)
        return [origin.__name__]

    def records(self):
        while self._waiting:
            kind = self._waiting.pop()
            for name, hint, default in _fields(kind):
                yield from self.facts(f"{kind.__name__}.{name}", hint, default)
            yield from self._members(kind)

    def signature(self, subject, function):
        hints, parameters = get_type_hints(function), inspect.signature(function).parameters
        named = [
            one
            for one in parameters.values()
            if one.kind is not one.VAR_KEYWORD and one.name not in ("self", "cls")
        ]
        for place, one in enumerate(named, start=1):
            yield from self.facts(f"{subject}({one.name})", hints[one.name], one.default)
            if one.kind is not one.KEYWORD_ONLY:
                yield f"{subject}({one.name}) is argument {place}"
        yield _requires(subject, [one.name for one in named if one.default is _NO_DEFAULT])
        yield f"{subject} returns {self._either(hints['return'])}"

    def _members(self, kind):
        ours = [base for base in kind.__mro__ if _is_ours(base)]
        for name in {name for base in ours for name in vars(base)}:
            subject, member = f"{kind.__name__}.{name}", inspect.getattr_static(kind, name)
            if name.startswith(("_", "model_")) or {subject, f"{kind.__name__}.*"} & INTERNAL:
                continue
            if isinstance(member, property):
                yield from self.facts(subject, get_type_hints(member.fget)["return"])
            elif inspect.isroutine(member):
                yield from self.signature(subject, getattr(kind, name))

    def _either(self, hint):
        return " or ".join(sorted(self.alternatives(hint)))

    def _combined(self, name, hints):
        return [f"{name}[{', '.join(each)}]" for each in product(*map(self.alternatives, hints))]

    def _name(self, hint):
        if hint in (None, NoneType, Self, ...):
            return {Self: "Self", ...: "..."}.get(hint, "None")
        if isinstance(hint, type) and _is_ours(hint):
            if hint.__name__ not in self._met:
                self._waiting.append(hint)
            other = self._met.setdefault(hint.__name__, hint)
            assert other is hint, f"Two public records have one name: {other} and {hint}."
        return hint.__name__


def _python(types):
    for package in map(import_module, PACKAGES):
        for name in package.__all__:
            thing, subject = getattr(package, name), f"{package.__name__}.{name}"
            if not isinstance(thing, type):
                yield from types.signature(subject, thing)
            elif issubclass(thing, Exception):
                bases = (base.__name__ for base in thing.__mro__[1:-2])
                yield from (f"{subject} is caught as {base}" for base in bases)
            else:
                yield f"{subject} is the class {types.alternatives(thing)[0]}"
                yield _requires(subject, _required_fields(thing))
    yield f"thinksolve.__version__: {type(thinksolve.__version__).__name__}"
    for function in (evals.evaluate, evals.calibrate, evals.tune):
        names = _further_arguments(function)
        yield from (f"thinksolve.evals.{function.__name__}({name})" for name in names)
    yield from (f"thinksolve.lepe.train({name})" for name in Recipe.model_fields)
    yield from (f"columns may name {name}" for name in Columns.model_fields)


def _further_arguments(function):
    """What `**arguments` takes, as its refusal of any other lists them."""
    try:
        function("unread.csv", **{"?": None})
    except InputError as refusal:
        return re.search(r"Use one of: (.*)\.", str(refusal))[1].split(", ")
    raise AssertionError(f"{function.__name__} took an unknown argument.")


def _graphs(types):
    model = FakeListChatModel(responses=["The answer is 1."])
    for graph in (
        thinksolve.build_graph(model, fallback=model),
        thinksolve.build_explain_graph(model),
    ):
        subject, given = f"graph {graph.name}", graph.builder.input_schema
        yield from (f"{subject} node {name}" for name in graph.builder.nodes)
        yield _requires(subject, given.__required_keys__)
        for side, schema in (("input", given), ("output", graph.builder.output_schema)):
            for key, hint in get_type_hints(schema).items():
                yield from types.facts(f"{subject} {side} {key}", hint)
    request = _request_to_a_person()
    yield from (f"graph thinksolve interrupt {key}" for key in request)
    yield from (f"graph thinksolve interrupt candidate {key}" for key in request["candidates"][0])


def _request_to_a_person():
    rivals = [FakeListChatModel(responses=[f"The answer is {number}."]) for number in (1, 2)]
    policy = Policy.adaptive(samples=2, think="off", verify="off")
    graph = thinksolve.build_graph(
        rivals, selector="human", policy=policy, checkpointer=InMemorySaver()
    )
    state = graph.invoke({"question": "1 or 2?"}, {"configurable": {"thread_id": "1"}})
    return state["__interrupt__"][0].value


def _settings(types):
    for subject, kind in (("thinksolve.toml", Settings), ("suite", Suite)):
        # A suite's file gives it a title.
        yield _requires(subject, set(_required_fields(kind)) - {"title"})
        for name, hint, default in _fields(kind):
            yield from types.facts(f"{subject} {name}", hint, default)


def _command(command, parent=None, name="thinksolve"):
    context = click.Context(command, parent, name, **command.context_settings)
    subject, parameters = context.command_path, command.get_params(context)
    arguments = [one for one in parameters if isinstance(one, click.Argument)]
    required = []
    for one in parameters:
        places = [f"argument {arguments.index(one) + 1}"] if one in arguments else []
        spellings = places or [*one.opts, *one.secondary_opts]
        required += spellings[-1:] if one.required else []
        for spelling in spellings:
            yield from _parameter(f"{subject} {spelling}", one)
    yield _requires(subject, required)
    for inner_name, inner in getattr(command, "commands", {}).items():
        yield from _command(inner, context, inner_name)


def _parameter(subject, one):
    if getattr(one, "is_flag", False):
        yield f"{subject}: flag"
        return
    has_default = isinstance(one.default, str | int | float)
    yield f"{subject}: {one.type.name}" + (f" = {_shown(one.default)}" if has_default else "")
    words = [word for word in (one.metavar or "").split("|") if word.islower()]
    yield from (f'{subject} may be "{word}"' for word in getattr(one.type, "choices", words))
    if one.multiple or one.nargs == -1:
        yield f"{subject} may be repeated"
    if isinstance(getattr(one, "flag_value", None), str):
        yield f"{subject} may stand alone"


def _names():
    for error in (ThinksolveError, *ThinksolveError.__subclasses__()):
        yield f"exit status {error.exit_status}: {error.__name__}"
    yield f"exit status {INTERRUPTED}: interrupted"
    for name, benchmark in BENCHMARKS.items():
        yield f"benchmark {name} default split {benchmark.splits[0]}"
        yield from (f"benchmark {name} split {split}" for split in benchmark.splits)
    for name, (required, optional) in PLACEHOLDERS.items():
        yield _requires(f"template {name}", required)
        yield from (f"template {name} may use {each}" for each in (*required, *optional))
    for name, meaning in _MEANINGS.items():
        yield f"column {name} is read as {meaning.field}"
    served = json.loads((RECORD.parents[2] / "langgraph.json").read_bytes())["graphs"]
    for kind, names in (
        ("chat command", COMMANDS),
        ("environment variable", _variables()),
        ("lepe method", LEPE_METHODS),
        ("method", METHODS),
        ("model kind", KINDS),
        ("output column", RESULT_COLUMNS),
        ("served assistant", served),
        ("served graph", served.values()),
    ):
        yield from (f"{kind} {name}" for name in names)


def _variables():
    sources = Path(thinksolve.__file__).parent.rglob("*.py")
    code = "".join(path.read_text("utf-8") for path in sources)
    return re.findall(r'"(_?THINKSOLVE_[A-Z_]+|OPENAI_(?:API|BASE)_[A-Z_]+)"', code)


def _fields(kind):
    """Each field's name, type and default."""
    if issubclass(kind, BaseModel):
        for name, field in kind.model_fields.items():
            default = _SOME_DEFAULT if field.default_factory or name == "format" else field.default
            yield name, field.annotation, _NO_DEFAULT if field.is_required() else default
        return
    hints = get_type_hints(kind)
    for field in dataclasses.fields(kind):
        is_required = field.default is field.default_factory is dataclasses.MISSING
        yield field.name, hints[field.name], _NO_DEFAULT if is_required else field.default


def _required_fields(kind):
    return [name for name, _, default in _fields(kind) if default is _NO_DEFAULT]


def _requires(subject, names):
    """On one line, so that a new requirement changes a fact."""
    return f"{subject} requires {', '.join(sorted(names)) or 'nothing'}"


def _shown(default):
    if default is None or isinstance(default, bool) or default == ():
        return str(default)
    return json.dumps(default) if isinstance(default, str | int | float) else "..."


def _is_ours(kind):
    return kind.__module__.partition(".")[0] == "thinksolve"


if __name__ == "__main__":
    record(current())
