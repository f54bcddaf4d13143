"""Learning from Past Experience: train a solver to state how likely it is to be right."""

from thinksolve.lepe.building import Built, build
from thinksolve.lepe.collecting import collect
from thinksolve.lepe.evaluation import evaluate
from thinksolve.lepe.publishing import Trained
from thinksolve.lepe.scores import LepeReport
from thinksolve.lepe.training import train

__all__ = ["Built", "LepeReport", "Trained", "build", "collect", "evaluate", "train"]
