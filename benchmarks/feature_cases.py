"""What `features` times in Python.

Each section takes a scale, 1 or 10, and yields rows: a name, the size of the input, the call, the
name of a peer or a floor, and its call. Files go to the working folder.
"""

import itertools
import time
from functools import cache, partial
from pathlib import Path

import h5py
import meshio
import numpy as np
import pandas as pd
import pyvista as pv
import safetensors.torch
import scipy.io
import torch
from matplotlib.figure import Figure
from measuring import of_call
from reading import mesh
from scipy.sparse import diags_array, kronsum
from scipy.sparse.linalg import spsolve
from scipy.spatial import Delaunay, KDTree

import kernop
from kernop import Domain, Field, Grid, Sample, problems
from kernop.geometry import nearest_wall, radius_search
from kernop.io import write_arrays, write_fields
from kernop.plot import sample_figure, save_figure

POINTS = 3000
GREEN = {"coefficients": 200, "nodes": 100}  # its defaults would take most of the time


@cache
def _arrays(kind, count, seed):
    rng, dim = np.random.default_rng(seed), 3 if "3D" in kind else 2
    points = rng.random((count, dim)) ** (3 if "graded" in kind else 1)
    return (points,) if "points" in kind else (points, Delaunay(points).simplices)


def domain(kind, count, seed=0):
    """A new one each time, so nothing is known of it yet."""
    if "grid" not in kind:
        return Domain(*_arrays(kind, count, seed))
    dim = int(kind[0])
    return Domain.from_grid(Grid((round(count ** (1 / dim)),) * dim, (0,) * dim, (1,) * dim))


def pair(where, seed):
    rng = np.random.default_rng(seed)
    phases = where.points @ rng.normal(0, 4, (where.points.shape[1], 3)) + rng.normal(size=3)
    return Sample(where, {"f": np.sin(phases).sum(1), "u": np.cos(phases) @ [1, 0.5, 0.3]})


def _read(path, **options):
    return list(kernop.read(path, **options))


def _hdf5(path, arrays=None):
    with h5py.File(path, "w" if arrays else "r") as file:
        return file.update(arrays) if arrays else [array[()] for array in file.values()]


def files(scale):
    rng = np.random.default_rng(0)
    arrays = {name: rng.random((70 * scale, 57, 57), np.float32) for name in "fu"}
    tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
    for ending, library, write, read in [
        ("npz", "NumPy", lambda p: np.savez(p, **arrays), lambda p: dict(np.load(p))),
        ("h5", "h5py", partial(_hdf5, arrays=arrays), _hdf5),
        ("mat", "SciPy", partial(scipy.io.savemat, mdict=arrays), scipy.io.loadmat),
        ("pt", "torch", partial(torch.save, tensors), torch.load),
    ]:
        path, size = f"arrays.{ending}", arrays["u"].size
        ours = partial(write_arrays, path, arrays)
        yield f"write .{ending}", size, ours, library, partial(write, f"peer.{ending}")
        yield f"read .{ending}", size, partial(_read, path), library, partial(read, path)

    grid = mesh(2 * POINTS * scale, "triangles")
    size, cells = grid.n_points, [("triangle", grid.cell_connectivity.reshape(-1, 3))]
    for ending in "vtu", "vtk", "stl", "ply":
        path = f"mesh.{ending}"
        (grid if "vt" in ending else grid.extract_surface(algorithm=None)).save(path)
        yield f"read .{ending}", size, partial(_read, path), "pyvista", partial(pv.read, path)
    for ending, form in ("xdmf", "xdmf"), ("msh", "gmsh"), ("su2", "su2"):
        path, fields = f"mesh.{ending}", {} if form == "su2" else dict(grid.point_data)
        points = grid.points[:, : 3 if form == "gmsh" else 2]
        meshio.write_points_cells(path, points, cells, fields, file_format=form)
        theirs = partial(getattr(meshio, form).read, path)
        yield f"read .{ending}", size, partial(_read, path), "meshio", theirs
    table = pd.DataFrame(np.c_[grid.points[:, :2], grid["T"]], columns=["x", "y", "T"])
    table.to_csv("points.csv", index=False)
    theirs = partial(pd.read_csv, "points.csv")
    yield "read .csv", size, partial(_read, "points.csv"), "pandas", theirs

    def resave(ending, count=1):
        copy = pv.read("mesh.vtu")
        return [copy.save(f"peer.{ending}") for _ in range(count)]

    sample, new = kernop.read("mesh.vtu")[0], {"new": rng.random(size)}
    for ending in "vtu", "vtk":
        ours = partial(write_fields, f"out.{ending}", sample, new)
        yield f"write .{ending}", size, ours, "pyvista", partial(resave, ending)
    ours = partial(write_fields, "out.csv", kernop.read("points.csv")[0], new)
    yield "write .csv", size, ours, "pandas", partial(table.assign(**new).to_csv, "peer.csv")
    frames = {"new": Field(rng.random((size, 3)), timed=True)}
    ours = partial(write_fields, "series.pvd", sample, frames)
    yield "write .pvd", size, ours, "pyvista", partial(resave, "vtu", 3)
    ours, steps = partial(_read, "series.pvd", timed=["new"]), list(Path("series").iterdir())
    yield "read .pvd", size, ours, "pyvista", lambda: [pv.read(step) for step in steps]


def generators(scale):
    """One sample, with ten times the points. The peer solves one Laplacian of as many unknowns."""
    for name, dim, resolution in [
        ("poisson1d", 1, 3000), ("burgers", 1, 700), ("darcy", 2, 70), ("poisson2d", 2, 70),
        ("darcy_mesh", 2, 40), ("airfoil", 2, 64), ("heat3d", 3, 5),
    ]:  # fmt: skip
        resolution = round(resolution * scale ** (1 / dim))
        ours = partial(getattr(problems, name).generate, 1, resolution, seed=77, workers=1)
        size = resolution**dim if isinstance(made := ours(), dict) else len(made[0].domain)
        side = round(size ** (1 / dim))
        matrix = line = diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
        for _ in range(dim - 1):
            matrix = kronsum(matrix, line)
        yield name, size, ours, "SuperLU", partial(spsolve, matrix.tocsc(), np.ones(side**dim))


def geometry(scale):
    count = POINTS * scale
    for kind in "graded mesh", "3D mesh", "graded points", "3D points":
        points, *cells = _arrays(kind, count, 0)
        floor = ("its corners", partial(points.take, *cells, axis=0)) if cells else None
        floor = floor or ("KDTree, 16 nearest", lambda p=points: KDTree(p).query(p, 16))
        yield f"weights, {kind}", count, lambda k=kind: domain(k, count).weights, *floor
    for kind in "graded mesh", "3D mesh":
        points = _arrays(kind, count, 0)[0]
        ours = lambda k=kind, p=points: nearest_wall(domain(k, count), p)  # noqa: E731
        yield f"walls, {kind}", count, ours, "KDTree, nearest", lambda p=points: KDTree(p).query(p)
    for dim in 1, 2, 3:
        points = np.random.default_rng(0).random((count, dim))
        radius = (30 / count) ** (1 / dim) / 2
        theirs = lambda p=points, r=radius: KDTree(p).query_ball_point(p, r)  # noqa: E731
        ours = partial(radius_search, points, points, radius)
        yield f"neighbours, {dim}D", count, ours, "KDTree", theirs


def _pointwise(count, train=False):
    """The floor of a model: three hidden layers of 64 on each point, which sees no other."""
    widths = itertools.pairwise([4, 64, 64, 64, 1])
    layers = [layer for w in widths for layer in (torch.nn.Linear(*w), torch.nn.GELU())]
    network, rows = torch.nn.Sequential(*layers[:-1]), torch.randn(count, 4)

    def run():
        with torch.set_grad_enabled(train):
            for part in rows.split(4096):
                network(part).sum().backward() if train else network(part)

    return "pointwise MLP", run


def _step(samples, model):
    """The least CPU and wall time of a step, and the memory of the whole fit."""
    marks = []

    def mark(_):
        marks.append((time.process_time(), time.perf_counter()))

    fit = partial(kernop.fit, samples, "f", "u", model=model, epochs=8, progress=mark)
    whole = of_call(fit, 1e-9)
    cpu, wall = np.diff(marks, axis=0).min(axis=0)
    return whole._replace(cpu=cpu, wall=wall)


def training(scale):
    """Steps of 4 samples. For `green`, the whole fit on 16."""
    count = POINTS * scale
    for kind in "1D grid", "2D grid", "graded mesh", "3D mesh", "a mesh each":
        shared = domain(kind, count)
        samples = [pair(domain(kind, count, i) if "each" in kind else shared, i) for i in range(4)]
        for model in "multiscale", "gkn":
            ours, floor = _step(samples, model), _pointwise(4 * count, train=True)
            yield f"{model} step, {kind}", len(shared), ours, *floor
    shared = domain("1D grid", count)
    ours = partial(
        kernop.fit, [pair(shared, i) for i in range(16)], "f", "u", model="green", green=GREEN
    )
    yield "green fit, 1D grid", count, ours, *_pointwise(16 * count, train=True)


@cache
def trained(kind, model="multiscale"):
    samples = [pair(domain(kind, POINTS), i) for i in range(4)]
    return kernop.fit(samples, "f", "u", model=model, epochs=1, green=GREEN)


@cache
def _stepper():
    frames = np.random.default_rng(0).random((57**2, 3))
    series = Sample(domain("2D grid", 57**2), {"u": Field(frames, timed=True)})
    return kernop.fit([series], evolve="u", epochs=1)


def _afresh(function, model, *arguments):
    def run():
        with model.network.caching(0):  # which forgets all graphs
            pass
        function(model, *arguments)

    return run


def using(scale):
    """Models that were trained at the small size. Only "again" finds its graphs built."""
    count, predict = POINTS * scale, kernop.Surrogate.predict
    floor = _pointwise(count)
    for kind in "1D grid", "2D grid", "graded mesh", "3D mesh":
        sample, model = pair(domain(kind, count), 9), trained(kind)
        yield f"predict, {kind}", count, _afresh(predict, model, sample), *floor
        yield f"predict again, {kind}", count, partial(model.predict, sample), *floor
    for name, kind in ("gkn", "graded mesh"), ("green", "1D grid"):
        ours = _afresh(predict, trained(kind, name), pair(domain(kind, count), 9))
        yield f"predict, {name}, {kind}", count, ours, *floor
    model = trained("a mesh each")
    samples, floor = (
        [pair(domain("a mesh each", count, i), i) for i in (1, 2)],
        _pointwise(2 * count),
    )
    for name in "evaluate", "check":
        ours = _afresh(getattr(kernop.Surrogate, name), model, samples)
        yield f"{name}, 2 meshes", count, ours, *floor
    start = pair(domain("2D grid", count), 0)
    ours = partial(_stepper().rollout, start, 10)
    yield "rollout, 10 steps", count, ours, *_pointwise(10 * count)

    settings = {"channels": [{1: 32, 10: 112}[scale]], "cycles": 2}
    model = kernop.fit([pair(domain("2D grid", 400), 0)], "f", "u", epochs=1, multiscale=settings)
    weights, size = model.state_dict(), model.report["parameters"]
    weights = {name: tensor.clone().contiguous() for name, tensor in weights.items()}
    theirs = partial(safetensors.torch.save_file, weights, "peer.safetensors")
    yield "save", size, partial(model.save, "model.safetensors"), "safetensors", theirs
    theirs = partial(safetensors.torch.load_file, "peer.safetensors")
    yield "load", size, partial(kernop.load, "model.safetensors"), "safetensors", theirs


def plots(scale):
    def scatter(sample):
        figure, points = Figure(figsize=(6, 3.5)), sample.domain.points
        figure.colorbar(figure.subplots().scatter(points[:, 0], points[:, -1], 1, sample["u"]))
        figure.savefig("peer.png", dpi=150)

    for kind in "1D grid", "2D grid", "graded mesh", "3D mesh":
        sample = pair(domain(kind, POINTS * scale), 0)
        ours = lambda s=sample: save_figure(sample_figure(s, ["u"]), "figure.png")  # noqa: E731
        yield f"plot, {kind}", POINTS * scale, ours, "a scatter plot", partial(scatter, sample)
