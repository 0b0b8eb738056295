"""The CPU time of `kernop.read` beside that of the reader library alone, and its memory."""

import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import meshio
import numpy as np
import pyvista as pv

import kernop


def mesh(cells, kind, seed=0):
    """About so many cells, with three fields. Each seed gives other points."""
    dim, parts = {"triangles": (2, 2), "tetrahedra": (3, 6), "hexahedra": (3, 1)}[kind]
    side = round((cells / parts) ** (1 / dim)) + 1
    grid = pv.ImageData(dimensions=(side, side, side if dim == 3 else 1))
    grid = grid.cast_to_structured_grid().cast_to_unstructured_grid()
    grid = grid if kind == "hexahedra" else grid.triangulate()
    rng = np.random.default_rng(seed)
    grid.points[:, :dim] += 0.1 * rng.random((grid.n_points, dim))
    grid.point_data["T"] = rng.random(grid.n_points)
    grid.point_data["U"] = rng.random((grid.n_points, 3))
    grid.cell_data["k"] = rng.random(grid.n_cells)
    return grid


def cpu_time(function):
    start = time.process_time()
    function()
    return time.process_time() - start


def compare(name, files, library):
    def theirs():
        for file in files:
            library(file)

    def ours():
        for _ in kernop.read(files):
            pass

    alone, read = np.min([(cpu_time(theirs), cpu_time(ours)) for _ in range(3)], axis=0)
    print(f"| {name} | {alone:.3f} | {read:.3f} | {read / alone:.2f} |", flush=True)


def added_memory(small, file):
    """The growth of this process's peak, in MB, from reading the file and taking its measure."""

    def peak():
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1e3

    assert kernop.read(small)[0].domain.measure
    before, sample = peak(), kernop.read(file)[0]
    read = peak()
    assert sample.domain.measure
    return read - before, peak() - before


def main(folder):
    print("| Files | Library, s | kernop, s | Ratio |\n|---|---|---|---|")
    files, one = [folder / f"run_{n}.vtu" for n in range(1000)], mesh(2000, "triangles")
    for name, shift in ("one geometry", 0), ("all different", 1e-3):
        for file in files:
            one.points[:, 0] += shift
            one.save(file)
        compare(f"1000 .vtu of 2000 triangles, {name}", files, pv.read)
    for kind in "hexahedra", "tetrahedra":
        large = mesh(1e6, kind)
        large.save(folder / "large.vtu")
        compare(f".vtu of 1e6 {kind}", [folder / "large.vtu"], pv.read)
    large.save(folder / "large.vtk")
    compare("binary .vtk of 1e6 tetrahedra", [folder / "large.vtk"], pv.read)
    cells = [("tetra", large.cell_connectivity.reshape(-1, 4))]
    for name, form in ("large.xdmf", "xdmf"), ("large.msh", "gmsh"):
        meshio.write_points_cells(
            folder / name, large.points, cells, dict(large.point_data), file_format=form
        )
        compare(f".{name[6:]} of 1e6 tetrahedra", [folder / name], getattr(meshio, form).read)

    print("\n| Tetrahedra | Read, MB | With the measure, MB |\n|---|---|---|")
    for cells in 2.5e5, 5e5, 1e6:
        (grid := mesh(cells, "tetrahedra")).save(folder / "sized.vtu")
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            read, measured = pool.submit(added_memory, files[0], folder / "sized.vtu").result()
        print(f"| {grid.n_cells:,} | {read:.0f} | {measured:.0f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
