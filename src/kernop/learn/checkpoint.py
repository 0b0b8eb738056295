"""The files beside a model that is being trained: its checkpoint and its history."""

import json
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from kernop.errors import KernopError
from kernop.io.atomic import check_writable, remove_leftovers
from kernop.io.history import write_history
from kernop.learn import modelfile
from kernop.learn.config import parsed
from kernop.learn.surrogate import Surrogate
from kernop.learn.training import State, Trainer

FIRST_INTERVAL, INTERVAL = 2.0, 20.0  # seconds; each is twice the last, up to the second


class RunFiles:
    """A checkpoint is a model file with the trainer's state added, so `load` opens it too."""

    def __init__(self, model: Path, resume: bool) -> None:
        self.model, self.checkpoint = model, model.with_name(f"{model.name}.checkpoint")
        self.history = model.with_name(model.name.removesuffix(".safetensors") + ".history.jsonl")
        for path in (model, self.checkpoint, self.history):
            check_writable(path)
        if self.checkpoint.exists() and not resume:
            raise KernopError(
                f"{self.checkpoint} holds an unfinished run. Go on from it with --resume, or "
                "delete it to start again."
            )
        self.found = modelfile.read(self.checkpoint) if self.checkpoint.exists() else None
        if self.found and "state" not in self.found.training:
            raise KernopError(
                f"{self.checkpoint} is a finished model, not a checkpoint. Move it away."
            )
        self.identity: dict[str, Any] = {}
        self.interval, self.written = FIRST_INTERVAL, time.monotonic()

    @property
    def seconds_spent(self) -> float:
        return self.found.training["seconds"] if self.found else 0.0

    def require(self, **identity: Any) -> None:
        """Refuse to resume a run that differs in any of these, and record them for the next."""
        for name, value in json.loads(json.dumps(identity)).items():
            self.identity[name] = value
        before = self.found.training["identity"] if self.found else {}
        differences = [
            name if name.startswith("the ") else f"{name} (then {before[name]}, now {value})"
            for name, value in self.identity.items()
            if before.get(name, value) != value
        ]
        if differences:
            raise KernopError(
                f"The run in {self.checkpoint} differs in {', '.join(differences)}. Resume with "
                "the same data and options, or delete the checkpoint to start again."
            )

    def restore(self, trainer: Trainer) -> None:
        assert self.found is not None
        damaged = f"{self.checkpoint} is damaged: "
        trainer.state = parsed(State, self.found.training["state"], damaged, "Delete it.")
        for name, tensor in trainer.tensors().items():
            tensor.copy_(self.found.extras[name])

    def save(self, model: Surrogate, trainer: Trainer, seconds: float, now: bool) -> None:
        """If it is time, and never over good weights with bad ones."""
        due = now or time.monotonic() >= self.written + self.interval
        if due and trainer.sound():
            self.written, self.interval = time.monotonic(), min(INTERVAL, 2 * self.interval)
            training = {
                "state": asdict(trainer.state),
                "seconds": seconds,
                "identity": self.identity,
            }
            modelfile.write(
                self.checkpoint, model.description, model.state_dict(), training, trainer.tensors()
            )
            write_history(self.history, trainer.state.history)

    def finish(self, model: Surrogate) -> None:
        model.save(self.model)
        if model.history:
            write_history(self.history, model.history)
        else:
            self.history.unlink(missing_ok=True)
        self.checkpoint.unlink(missing_ok=True)
        for path in (self.model, self.checkpoint, self.history):
            remove_leftovers(path)


@contextmanager
def deferred_interrupts() -> Iterator[Callable[[], bool]]:
    """Yield a function that says whether SIGINT or SIGTERM came, so that a step can end first."""
    kinds, came = (signal.SIGINT, signal.SIGTERM), threading.Event()
    in_main = threading.current_thread() is threading.main_thread()
    handlers = {kind: signal.signal(kind, lambda *_: came.set()) for kind in kinds if in_main}
    try:
        yield came.is_set
    finally:
        for kind, handler in handlers.items():
            signal.signal(kind, handler)
