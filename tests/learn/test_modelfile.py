import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import kernop
from kernop import Domain, KernopError, Sample

FIXTURES = Path(__file__).parent / "fixtures"


def test_the_file_alone_gives_the_same_predictions_in_a_new_process(model, pairs, tmp_path):
    kernop.save(model, tmp_path / "m.safetensors")
    np.savez(tmp_path / "d.npz", f=pairs[0]["f"].reshape(1, 9, 9))
    command = [sys.executable, "-m", "kernop", "predict", "m.safetensors", "d.npz", "-o", "p.npz"]
    subprocess.run(command, cwd=tmp_path, check=True)
    np.testing.assert_array_equal(
        np.load(tmp_path / "p.npz")["u"].ravel(), model.predict(pairs[0])["u"]
    )
    assert kernop.load(tmp_path / "m.safetensors").description == model.description


@pytest.mark.parametrize("kind", ["gkn", "grid", "graded"])
def test_files_of_format_1_predict_what_they_did(kind):
    data = np.load(FIXTURES / "format-1.npz")
    model = kernop.load(FIXTURES / f"format-1-{kind}.safetensors")
    sample = Sample(Domain(data["points"], data["cells"]), {"f": data["f"], "mu": 0.5})
    np.testing.assert_allclose(
        model.predict(sample)["v"], data[kind], atol=1e-4 * np.ptp(data[kind])
    )


@pytest.mark.parametrize("kind", ["gkn", "green", "walls"])
def test_files_of_format_2_give_the_bands_that_they_did(kind):
    data, expected = np.load(FIXTURES / "format-1.npz"), np.load(FIXTURES / "format-2.npz")[kind]
    fields = {"f": data["f"], "mu": 0.5, "left": data["points"][:, 0] == 0}
    model = kernop.load(FIXTURES / f"format-2-{kind}.safetensors")
    band = model.interval(Sample(Domain(data["points"], data["cells"]), fields))["v"]
    np.testing.assert_allclose(band, expected, atol=1e-4 * np.ptp(expected))


def test_a_checkpoint_of_format_2_resumes_to_what_it_did(tmp_path):
    data, steps = np.load(FIXTURES / "format-2.npz"), []
    ring = Domain.from_grid(kernop.Grid((8,), (0,), (1,), "open"), period=1)
    series = [Sample(ring, {"u": kernop.Field(u, timed=True)}) for u in data["series"]]
    shutil.copy(FIXTURES / "format-2.checkpoint", tmp_path / "m.checkpoint")
    options = {"evolve": "u", "epochs": 4, "multiscale": {"channels": [16], "cycles": 1}}
    model = kernop.fit(series, path=tmp_path / "m", resume=True, progress=steps.append, **options)
    assert len(steps) == 2
    np.testing.assert_allclose(model.rollout(series[0], 3)["u"], data["rollout"], atol=1e-3)


def test_files_that_are_no_model_are_refused_by_name(model, tmp_path):
    path = tmp_path / "m.safetensors"
    model.save(path)
    tensors, whole = {k: v.clone() for k, v in load_file(path).items()}, path.read_bytes()
    with safe_open(path, "pt") as file:
        metadata = file.metadata()
    headless = json.dumps(json.loads(metadata["description"]) | {"frame": 3})
    damages = {
        "cut short": lambda: path.write_bytes(whole[:-10]),
        "is no model": lambda: torch.save(tensors, path),
        "no kernop model": lambda: save_file(tensors, path),
        "Upgrade": lambda: save_file(tensors, path, metadata | {"format_version": "99"}),
        "weights do not fit": lambda: save_file({"a": torch.ones(1)}, path, metadata),
        '"frame" cannot be 3': lambda: save_file(
            tensors, path, metadata | {"description": headless}
        ),
        "no such file": path.unlink,
    }
    for message, damage in damages.items():
        damage()
        with pytest.raises(KernopError, match=f"m.safetensors.*{message}"):
            kernop.load(path)


def test_a_full_disk_leaves_the_last_model_intact(model, tmp_path, monkeypatch):
    path = tmp_path / "m.safetensors"
    model.save(path)
    before = path.read_bytes()

    def full(self, data):
        self.write_text("a part")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(KernopError, match="No space"):
        model.save(path)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)
