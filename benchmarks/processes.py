"""A minute on 100 Darcy pairs at 31², in one process and in two under torchrun."""

import json
import subprocess
import sys
import tempfile

from common import print_head, print_row


def run(folder, words, launcher=()):
    command = [sys.executable, *launcher, "-m", "kernop", *words.split()]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


with tempfile.TemporaryDirectory() as folder:
    run(folder, "generate darcy -o train.npz --samples 100 --resolution 241 --stride 8")
    run(folder, "generate darcy -o test.npz --samples 100 --resolution 241 --stride 8 --seed 2")
    print_head("Processes", "Report", "Test error")
    torchrun = "-m torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node 2"
    for count, launcher in {1: [], 2: torchrun.split()}.items():
        words = "train train.npz --inputs a --outputs u --minutes 1 --device cpu -o m.safetensors"
        report = run(folder, words, launcher).splitlines()[0]
        scores = json.loads(run(folder, "evaluate m.safetensors test.npz --json"))
        print_row(count, report, f"{scores['fields']['u']['relative_l2']:.4f}")
