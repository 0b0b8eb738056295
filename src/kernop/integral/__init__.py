"""The kernel integral, out[x] = Σ_y Σ_k h_k(x, y) v[y] A_k, and its gradient."""

from kernop.integral.device import to_device
from kernop.integral.graph import Graph
from kernop.integral.operator import kernel_integral
from kernop.integral.reference import reference_integral

__all__ = ["Graph", "kernel_integral", "reference_integral", "to_device"]
