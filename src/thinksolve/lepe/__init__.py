"""Learning from Past Experience: train a solver to state how likely it is to be right."""

from thinksolve.lepe.building import build
from thinksolve.lepe.collecting import collect
from thinksolve.lepe.evaluation import evaluate
from thinksolve.lepe.training import train

__all__ = ["build", "collect", "evaluate", "train"]
