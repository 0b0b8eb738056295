"""Volumes seen on the three planes through their middle."""

import numpy as np
from jaxtyping import Float, Int

from kernop.plot.windows import Box

# Each corner is x, y, z and the value there.
Faces = Float[np.ndarray, "face corner 4"]

MOST_TICKS = 64
FEWEST_POINTS = 2000
FINEST, MOST_FACES = 1 / 40, 30_000  # of refinement: an edge as a part of the box, and a count

# With a tetrahedron's corners in rising order, and 1, 2 or 3 of them below a plane: the edges on
# which the corners of the triangles of its section lie.
SECTIONS = {
    1: [[(0, 1), (0, 2), (0, 3)]],
    2: [[(0, 2), (0, 3), (1, 3)], [(0, 2), (1, 3), (1, 2)]],
    3: [[(0, 3), (1, 3), (2, 3)]],
}


def of_grid(
    points: Float[np.ndarray, "point 3"],
    values: Float[np.ndarray, " point"],
    shape: tuple[int, ...],
) -> Faces:
    ticks = [np.linspace(0, n - 1, min(n, MOST_TICKS)).round().astype(int) for n in shape]
    numbers = np.arange(len(points)).reshape(shape)[np.ix_(*ticks)]
    quads = []
    for axis in range(3):
        plane = numbers.take(numbers.shape[axis] // 2, axis)
        corners = [plane[:-1, :-1], plane[1:, :-1], plane[1:, 1:], plane[:-1, 1:]]
        quads.append(np.stack(corners, axis=-1).reshape(-1, 4))
    faces = np.concatenate(quads)
    return np.dstack([points[faces], values[faces]])


def of_tetrahedra(tetrahedra: Float[np.ndarray, "cell 4 4"], box: Box) -> Faces:
    return np.concatenate([section(tetrahedra, *plane) for plane in enumerate(box.mean(axis=0))])


def section(tetrahedra: Float[np.ndarray, "cell 4 4"], axis: int, height: float) -> Faces:
    """The triangles on one plane. If it would miss the mesh, it moves to the nearest cell."""
    heights = tetrahedra[..., axis]
    if not ((heights < height).sum(axis=1) % 4).any():
        centres = heights.mean(axis=1)
        height = centres[np.abs(centres - height).argmin()]
    below, triangles = (heights < height).sum(axis=1), []
    for count, edges in SECTIONS.items():
        cut = tetrahedra[below == count]
        cut = np.take_along_axis(cut, cut[..., axis].argsort(axis=1)[..., None], axis=1)
        low, high = (cut[:, ends] for ends in np.moveaxis(np.array(edges), -1, 0))
        share = (height - low[..., axis]) / (high[..., axis] - low[..., axis])
        triangles.append((low + share[..., None] * (high - low)).reshape(-1, 3, 4))
    return np.concatenate(triangles)


def of_points(points: Float[np.ndarray, "point 3"], box: Box) -> Int[np.ndarray, " shown"]:
    """About two layers of points along each plane."""
    distances = np.abs(points - box.mean(axis=0)).min(axis=1)
    return distances.argsort()[: max(FEWEST_POINTS, round(6 * len(points) ** (2 / 3)))]


def refined(triangles: Faces, box: Box) -> Faces:
    """Quarter the large triangles, and trim them to the box.

    Matplotlib gives a face in space one colour and one depth, and clips none.
    """
    triangles = _meeting(triangles, box)
    for longest in np.ptp(box, axis=0).max() * FINEST * 2.0 ** np.arange(6, -1, -1):
        large = np.ptp(triangles[..., :3], axis=1).max(axis=1) > longest
        if len(triangles) + 3 * large.sum() > MOST_FACES:
            break
        coarse = triangles[large]
        nodes = np.concatenate([coarse, (coarse + np.roll(coarse, -1, axis=1)) / 2], axis=1)
        quarters = nodes[:, [[0, 3, 5], [3, 1, 4], [5, 4, 2], [3, 4, 5]]].reshape(-1, 3, 4)
        triangles = np.concatenate([triangles[~large], _meeting(quarters, box)])
    return np.dstack([triangles[..., :3].clip(*box), triangles[..., 3]])


def _meeting(faces: Faces, box: Box) -> Faces:
    places = faces[..., :3]
    return faces[((places.max(axis=1) >= box[0]) & (places.min(axis=1) <= box[1])).all(axis=1)]
