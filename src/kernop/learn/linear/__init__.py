"""Fit the Green's function model by least squares: it is linear in its coefficients."""

from kernop.learn.linear.fitting import fit_linear
from kernop.learn.linear.groups import MOST_SAMPLES

__all__ = ["MOST_SAMPLES", "fit_linear"]
