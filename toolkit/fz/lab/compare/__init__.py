"""Scores methods against each other on labelled data."""

from fz.lab.compare.run import compare
from fz.lab.compare.summary import Comparison

__all__ = ["Comparison", "compare"]
