"""Long runs: checkpoints, memory and other processes, with real signals and real processes."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch

import kernop
from kernop import Dataset, KernopError, Sample
from kernop.learn import checkpoint, training

TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--nnodes=1"]
TORCHRUN += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
ENVIRONMENT = os.environ | {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}


def interrupt_at(epoch):
    return lambda now: now.epoch == epoch and os.kill(os.getpid(), signal.SIGINT)


def same_weights(a, b):
    return all(map(torch.equal, a.state_dict().values(), b.state_dict().values()))


def test_two_epochs_and_two_more_equal_four(fit, name, pairs, tmp_path):
    path, options = tmp_path / "m.safetensors", {"model": name, "epochs": 4, "symmetry": "box"}
    with pytest.raises(KeyboardInterrupt, match="--resume"):
        fit(pairs, path=path, progress=interrupt_at(2), **options)
    assert not path.exists()
    assert kernop.load(f"{path}.checkpoint").outputs == ("u",)
    epochs = []
    resumed = fit(
        pairs, path=path, resume=True, progress=lambda p: epochs.append(p.epoch), **options
    )
    assert 2 < epochs[0] < 2.5
    assert same_weights(kernop.load(path), whole := fit(pairs, **options))
    assert [line["loss"] for line in resumed.history] == [line["loss"] for line in whole.history]
    assert sorted(file.name for file in tmp_path.iterdir()) == ["m.history.jsonl", "m.safetensors"]


def test_a_checkpoint_is_neither_discarded_nor_used_for_another_run(fit, pairs, tmp_path):
    path = tmp_path / "m.safetensors"
    with pytest.raises(KeyboardInterrupt):
        fit(pairs, path=path, progress=interrupt_at(1))
    before = Path(f"{path}.checkpoint").read_bytes()
    other = [*pairs[1:], Sample(pairs[0].domain, {"f": pairs[0]["f"], "u": pairs[1]["u"]})]
    for data, options, message in [
        (pairs, {"resume": False}, "unfinished run"),
        (pairs, {"seed": 3, "epochs": 5}, r"epochs \(then 2, now 5\), seed \(then 0, now 3\)"),
        (pairs[1:], {}, r"samples \(then 32, now 31\)"),
        (other, {}, 'the values of "f", the values of "u"'),
    ]:
        with pytest.raises(KernopError, match=message):
            fit(data, path=path, **{"resume": True} | options)
    assert Path(f"{path}.checkpoint").read_bytes() == before


@pytest.mark.parametrize("fault", ["No space", "not finite|diverged"])
def test_a_full_disk_or_a_diverging_loss_leaves_the_last_good_files(
    fit, pairs, tmp_path, monkeypatch, fault
):
    path, good = tmp_path / "m.safetensors", {}
    fit(pairs, path=path)
    monkeypatch.setattr(checkpoint, "FIRST_INTERVAL", 0)

    def full(self, data):
        self.write_text("a part")
        raise OSError(28, "No space left on device")

    def sabotage(now):
        if now.epoch == 1:
            good.update({file: file.read_bytes() for file in tmp_path.iterdir()})
            if fault == "No space":
                monkeypatch.setattr(Path, "write_bytes", full)
            else:
                monkeypatch.setattr(training.Schedule, "factor", 1e6)

    with pytest.raises(KernopError, match=fault):
        fit(pairs, path=path, progress=sabotage)
    assert len(good) == 3
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == good


def test_samples_past_the_memory_budget_are_read_again_to_the_same_weights(fit, pairs):
    reads = []
    lazy = Dataset.lazy(len(pairs), lambda i: reads.append(i) or pairs[i])
    roomy, count = fit(lazy, epochs=4), len(reads)
    assert same_weights(fit(lazy, epochs=4, memory=1e-4), roomy)
    assert count < 3 * len(pairs) < 4 * len(pairs) < len(reads) - count


@pytest.fixture
def command(tmp_path, poisson, grid):
    """Training on 21 samples on grids of three sizes, in batches of 7."""
    for size in (5, 7, 9):
        samples = [poisson(grid(size), 100 * size + i) for i in range(7)]
        arrays = {n: np.reshape([s[n] for s in samples], (7, size, size)) for n in "fu"}
        np.savez(tmp_path / f"d{size}.npz", **arrays)
    (tmp_path / "c.toml").write_text(
        "batch_size = 7\nvalidation = 0.15\n[multiscale]\nchannels = [16]\ncycles = 1"
    )
    words = (
        "-m kernop train d*.npz --inputs f --outputs u --config c.toml -o m.safetensors --resume"
    )
    return lambda *more, launcher=(sys.executable,): subprocess.Popen(
        [*launcher, *words.split(), *more], cwd=tmp_path, env=ENVIRONMENT, text=True,
        stdout=subprocess.PIPE, stderr=subprocess.PIPE,
    )  # fmt: skip


def wait_for_checkpoint(process, folder):
    while not (folder / "m.safetensors.checkpoint").exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)


def test_a_killed_command_resumes_to_the_weights_of_an_unbroken_run(command, tmp_path):
    first = command("--epochs", "400")
    wait_for_checkpoint(first, tmp_path)
    first.kill()
    first.communicate()
    second, config = command("--epochs", "400"), kernop.Config.from_toml(tmp_path / "c.toml")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    whole = kernop.fit(kernop.read(tmp_path / "d*.npz"), "f", "u", config=config, epochs=400)
    torch.set_num_threads(threads)
    assert "Wrote m.safetensors" in second.communicate()[0]
    assert same_weights(kernop.load(tmp_path / "m.safetensors"), whole)


def test_two_processes_have_the_gradients_and_scores_of_one(command, tmp_path):
    script = Path(__file__).with_name("gradient_spy.py")
    for launcher in [sys.executable], TORCHRUN:
        subprocess.run([*launcher, script], cwd=tmp_path, env=ENVIRONMENT, check=True)
    alone, *ranks = (np.load(tmp_path / f"{name}.npz") for name in ("0 of 1", "0 of 2", "1 of 2"))
    for rank in ranks:
        np.testing.assert_allclose(
            rank["gradients"], alone["gradients"], atol=1e-5 * abs(alone["gradients"]).max()
        )
        np.testing.assert_allclose(rank["scores"], alone["scores"], rtol=1e-4)


def test_a_dead_rank_ends_the_run_and_it_resumes_until_its_time(command, tmp_path):
    run = command("--minutes", "0.2", launcher=TORCHRUN)
    wait_for_checkpoint(run, tmp_path)
    children = [p.read_text().split() for p in Path(f"/proc/{run.pid}/task").glob("*/children")]
    os.kill(max(int(pid) for pids in children for pid in pids), signal.SIGKILL)
    run.communicate(timeout=60)
    assert run.returncode != 0
    assert not (tmp_path / "m.safetensors").exists()
    before = (tmp_path / "m.history.jsonl").read_text()
    out, err = command("--minutes", "0.2", launcher=TORCHRUN).communicate(timeout=120)
    assert len(re.findall("on 2 processes|Wrote m.safetensors", out)) == 2, err
    history = (tmp_path / "m.history.jsonl").read_text()
    assert history.startswith(before[: before.index("\n")])
    assert json.loads(history.splitlines()[-1])["seconds"] >= 12
