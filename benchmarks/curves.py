"""Draw error against time, from what accuracy.py and prediction.py have left.

python benchmarks/curves.py
"""

import json
from pathlib import Path

from darcy_data import CACHE
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

training = json.loads((CACHE / "training.json").read_text())
prediction = json.loads((CACHE / "prediction.json").read_text())

figure = Figure((9, 3.6), layout="constrained")
panels = figure.subplots(1, 2, sharey=True)
for panel, curves in zip(panels, (training, prediction), strict=True):
    for name, points in curves.items():
        style = {"color": "k", "ls": ":" if "LU" in name else "--"} if "differences" in name else {}
        panel.loglog(*zip(*points, strict=True), marker="o", markersize=4, label=name, **style)
    for axis in panel.xaxis, panel.yaxis:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(NullFormatter())
    panel.grid(alpha=0.3)
    panel.legend(fontsize=8)
panels[0].set(xlabel="Seconds of training", ylabel="Relative L2 error on Darcy flow")
panels[1].set(xlabel="Milliseconds for a prediction, in a batch")
figure.savefig(Path(__file__).parents[1] / "docs" / "error-against-time.png", dpi=110)
