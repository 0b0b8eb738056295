from dataclasses import asdict

from kernop import learn
from kernop.cli.flags import Data, Device, Json, ModelFile, ReadFlags, Stride, read_options
from kernop.cli.text import counted, say, say_json, say_table
from kernop.io.reading import read_files

MOST_LISTED = 10  # samples


def check(
    model: ModelFile,
    data: Data,
    /,
    *,
    json: Json = False,
    device: Device = None,
    reading: ReadFlags = None,
    stride: Stride = 1,
) -> None:
    """Say how far to trust a model on data without outputs."""
    surrogate = learn.load(model, device)
    read = read_files(data, read_options(reading), surrogate.inputs, stride=stride, like=surrogate)
    found = surrogate.check(read.dataset)
    if json:
        say_json({"passed": found.passed, "mesh_dependent": found.mesh_dependent, **asdict(found)})
        return
    say(f"How far the predictions for {counted(found.samples, 'sample')} move on another mesh:")
    rows = [[name, *asdict(movement).values()] for name, movement in found.movement.items()]
    say_table(["field", "mean", "greatest", "tolerance"], rows)
    say(f"\nOutside the training range: {counted(len(found.outside), 'sample')}")
    for name, phrases in list(found.outside.items())[:MOST_LISTED]:
        say(f"  {name}: {'; '.join(phrases)}")
    faults = [f"{name} depends on the mesh" for name in found.mesh_dependent]
    faults += ["the model would extrapolate"] * bool(found.outside)
    say(f"\nNot passed: {', and '.join(faults)}." if faults else "\nPassed.")
