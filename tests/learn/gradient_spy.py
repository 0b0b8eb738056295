"""Train for an epoch in the current folder, and write this rank's gradients and scores."""

import os

import numpy as np

import kernop
from kernop.learn.soap import Soap

gradients, step = [], Soap.step
Soap.step = lambda self, *rest: (gradients.append(self.work.clone()), step(self, *rest))
config = kernop.Config.from_toml("c.toml")
# 18 samples in batches of 5, 5, 4 and 4, and 3 held out; the rate keeps the weights in place.
model = kernop.fit(
    kernop.read("d*.npz"), "f", "u", config=config, epochs=1, batch_size=5, learning_rate=1e-9
)
scores = model.history[-1]["validation"], model.report["validation"]["u"]
name = f"{os.environ.get('RANK', 0)} of {model.report['processes']}.npz"
np.savez(name, gradients=np.array(gradients), scores=scores)
