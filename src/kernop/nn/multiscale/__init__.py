"""Kernel integrals at several scales, each at a fixed physical length."""

from kernop.nn.multiscale.network import Multiscale
from kernop.nn.multiscale.plan import MultiscalePlan
from kernop.nn.multiscale.sizing import plan_multiscale

__all__ = ["Multiscale", "MultiscalePlan", "plan_multiscale"]
