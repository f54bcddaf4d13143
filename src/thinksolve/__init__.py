"""Language model answers that say how far to trust them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from thinksolve.confidence.calibration import Calibration
    from thinksolve.errors import (
        BudgetReached,
        InputError,
        ModelError,
        StorageError,
        ThinksolveError,
    )
    from thinksolve.graph.answering import build_graph
    from thinksolve.graph.explaining import build_explain_graph
    from thinksolve.models.role import Role
    from thinksolve.policy import Policy
    from thinksolve.records import Example, Explanation, Result
    from thinksolve.runs.files import run_file
    from thinksolve.runs.summary import RunSummary

__all__ = [
    "BudgetReached",
    "Calibration",
    "Example",
    "Explanation",
    "InputError",
    "ModelError",
    "Policy",
    "Result",
    "Role",
    "RunSummary",
    "StorageError",
    "ThinksolveError",
    "build_explain_graph",
    "build_graph",
    "run_file",
]

# Names load on first use, so that `thinksolve --help` does not wait for LangChain.
_HOMES = {
    "BudgetReached": "errors",
    "Calibration": "confidence.calibration",
    "Example": "records",
    "Explanation": "records",
    "InputError": "errors",
    "ModelError": "errors",
    "Policy": "policy",
    "Result": "records",
    "Role": "models.role",
    "RunSummary": "runs.summary",
    "StorageError": "errors",
    "ThinksolveError": "errors",
    "build_explain_graph": "graph.explaining",
    "build_graph": "graph.answering",
    "run_file": "runs.files",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'thinksolve' has no attribute '{name}'")
        return getattr(import_module(f"thinksolve.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
