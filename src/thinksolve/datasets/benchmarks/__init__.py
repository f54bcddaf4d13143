"""Published benchmarks, read from their publishers' own files."""

from thinksolve.datasets.benchmarks.benchmark import Benchmark, Problem
from thinksolve.datasets.benchmarks.catalogue import BENCHMARKS
from thinksolve.datasets.benchmarks.loading import load_benchmark
from thinksolve.datasets.benchmarks.subsets import seeded_subset

__all__ = ["BENCHMARKS", "Benchmark", "Problem", "load_benchmark", "seeded_subset"]
