"""From pixels to metres on flat ground."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from snn_rpn.counting.places import MAX_COORDINATE, as_numbers
from snn_rpn_model.spec.errors import UserError

LEAST_POINTS = 4
DEGENERATE = 1e-6  # a singular value this small, beside the largest, is none
MOST_MISFIT = 0.1  # of a point, as a share of the points' spread


@dataclass(frozen=True)
class Ground:
    homography: NDArray
    foot: float  # how far down a box it touches the ground, as a share of its height

    def metres(self, x: NDArray, y: NDArray) -> NDArray[np.complex128]:
        """Not a number at the horizon and above it."""
        east, north, depth = (a * x + b * y + c for a, b, c in self.homography)
        depth = np.where(depth > 0, depth, np.nan)
        return east / depth + 1j * (north / depth)


def ground_of(scale: float | None, points: ArrayLike | None) -> Ground | None:
    if scale is not None and points is not None:
        raise UserError("give a scale or points on the ground, not both")
    if points is not None:
        return from_points(points)
    return None if scale is None else from_scale(scale)


def from_scale(metres_per_px: float) -> Ground:
    if not 0 < metres_per_px <= MAX_COORDINATE:
        raise UserError(f"the scale must be the metres in one pixel, above 0, not {metres_per_px:g}")
    return Ground(np.diag([metres_per_px, metres_per_px, 1]), foot=0.5)


def from_points(points: ArrayLike) -> Ground:
    """By the direct linear transform. A point is its pixel, then its place on the ground in metres."""
    numbers = as_numbers(points, "the ground")
    if len(numbers) < 4 * LEAST_POINTS or len(numbers) % 4:
        raise UserError("the ground needs four or more points, each as X,Y in pixels and then X,Y in metres")
    (pixels, to_pixels), (metres, to_metres) = map(_normalised, np.hsplit(np.reshape(numbers, (-1, 4)), 2))
    zeros = np.zeros_like(pixels)
    equations = np.block([[pixels, zeros, -metres[:, :1] * pixels], [zeros, pixels, -metres[:, 1:2] * pixels]])
    _, strengths, solutions = np.linalg.svd(equations)
    homography = solutions[-1].reshape(3, 3)
    if strengths[7] < DEGENERATE * strengths[0] or np.linalg.matrix_rank(homography, DEGENERATE) < 3:
        raise UserError("three of the ground's points are in a row, or two are the same; choose corners of an area")
    mapped = pixels @ homography.T
    depths = mapped[:, 2:] * np.sign(mapped[0, 2])
    if (depths <= 0).any() or np.abs(mapped / mapped[:, 2:] - metres).max() > MOST_MISFIT:
        raise UserError("no view of flat ground fits the ground's points; check that each pixel has its own metres")
    return Ground(np.linalg.inv(to_metres) @ homography @ to_pixels * np.sign(mapped[0, 2]), foot=1)


def _normalised(points: NDArray) -> tuple[NDArray, NDArray]:
    """Homogeneous points around 0 with a spread of 1, and the matrix that made them."""
    (x, y), spread = points.mean(0), np.sqrt(points.var(0).sum()) or 1
    matrix = np.array([[1, 0, -x], [0, 1, -y], [0, 0, spread]]) / spread
    return np.column_stack([points, np.ones(len(points))]) @ matrix.T, matrix
