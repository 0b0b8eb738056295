"""One kernel integral, u = ∫ κ f + u₀, whose kernel is linear in its coefficients."""

from kernop.nn.green.network import Green
from kernop.nn.green.plan import GreenPlan, plan_green

__all__ = ["Green", "GreenPlan", "plan_green"]
