"""On a GPU, by plain torch and by Triton: NNConv beside PyTorch Geometric's, Darcy beside FNO.

python benchmarks/gpu.py [--toy] [NAME...]    a name is a case of nnconv.py, or "darcy"

With --toy it runs in seconds on the CPU. That checks the script, and its figures mean nothing.
"""

import argparse
import os
import warnings
from dataclasses import dataclass

import nnconv
import peers
import torch
from common import best_time, matmul_gflops, print_head, print_row
from darcy_data import on_grid, pairs

import kernop

FILL = 0.7  # of the free memory, by PyTorch Geometric's step; its allocator needs the rest


def paths():
    for name, value in {"torch": "0", "Triton": "1"}.items():
        os.environ["KERNOP_TRITON"] = value
        yield name


def filling(case):
    """As many copies of the case's clouds as PyTorch Geometric can train on at once."""
    step = nnconv.training_steps(case, "cuda")[0]["pyg"]
    step()  # the first also allocates cuBLAS's workspace
    peak = nnconv.peak_bytes(step, "cuda")[0]
    torch.cuda.empty_cache()
    copies = max(1, int(FILL * torch.cuda.mem_get_info()[0] / peak))
    return case._replace(clouds=case.clouds * copies)


def layer(name, device):
    case = nnconv.CASES[name]
    case = filling(case) if device == "cuda" else case._replace(clouds=[case.clouds[0][:40]])
    runs, edges, _ = nnconv.training_steps(case, device)
    their_bytes, expected = nnconv.peak_bytes(runs["pyg"], device)
    theirs = best_time(runs["pyg"])
    for path in paths():
        memory, found = nnconv.peak_bytes(runs["ours"], device)
        difference = nnconv.largest_difference(f"{name} by {path}", expected, found)
        ours, unbound = best_time(runs["ours"]), best_time(runs["unbound"])
        print_row(
            name, edges, f"{their_bytes / 2**30:.1f} GiB", path, f"{ours * 1e3:.1f} ms",
            f"{theirs / ours:.1f}×", f"{theirs / unbound:.1f}×", f"1/{their_bytes / memory:.0f}",
            f"{difference:.0e}",
        )  # fmt: skip


@dataclass
class Fno(peers.Fno):
    device: str = "cuda"

    def build(self):
        model, predict = super().build()
        return model.to(self.device), predict


def fno_error(settings, training, scored, seconds):
    training, scored = (
        [torch.from_numpy(array).to(settings.device) for array in arrays]
        for arrays in (training, scored)
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "To copy construct")
        return peers.train(settings, *training, seconds)(*scored)


def darcy(device, size, counts, budgets):
    """FNO's error is the lower of two: as tuned for the CPU, and larger, as a GPU can afford."""
    training, scored = pairs("train", size, counts[0]), pairs("test", size, counts[1])
    rivals = Fno(device=device), Fno(width=32, batch=16, rate=3e-3, device=device)
    data = on_grid(*training)
    # A first run would spend its time compiling and loading kernels.
    fno_error(rivals[0], training, scored, 0.1)
    for _ in paths():
        kernop.fit(data, "a", "u", epochs=1, device=device)
    for seconds in budgets:
        theirs = min(fno_error(each, training, scored, seconds) for each in rivals)
        for path in paths():
            model = kernop.fit(data, "a", "u", minutes=seconds / 60, device=device)
            ours = model.evaluate(on_grid(*scored))["u"].relative_l2_points
            epochs = f"{model.report['epochs']:.0f}"
            print_row(seconds, path, epochs, f"{ours:.4f}", f"{theirs:.4f}", f"{ours / theirs:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=[*nnconv.CASES, "darcy"])
    parser.add_argument("--toy", action="store_true")
    arguments = parser.parse_args()
    device = "cpu" if arguments.toy else "cuda"
    machine = "CPU, where both paths are Numba" if arguments.toy else torch.cuda.get_device_name()
    rate = matmul_gflops(256 if arguments.toy else 8192, device)
    print(f"{machine}. Matrix product: {rate:.0f} GFLOP/s\n")
    print_head(
        "Case", "Edges", "PyG's memory", "Path", "kernop", "Against PyG (goal 10×)",
        "Without `bind`", "Memory", "Difference",
    )  # fmt: skip
    for name in arguments.names:
        if name != "darcy":
            layer(name, device)
    if "darcy" in arguments.names:
        print()
        print_head("Darcy, seconds", "Path", "Epochs", "kernop", "FNO", "Ratio (goal 0.5)")
        darcy(device, *((16, (8, 4), [1]) if arguments.toy else (64, (1000, 200), [15, 60])))
