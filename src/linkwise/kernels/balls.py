"""Volumes of balls and of their overlaps, in any number of dimensions."""

from typing import Any

import numpy as np
from scipy import special

from linkwise.arrays import Floats


def volume(radius: Any, dimension: float) -> Floats:
    unit = np.pi ** (dimension / 2) / special.gamma(dimension / 2 + 1)
    return unit * np.asarray(radius, np.float64) ** dimension


def radius_of(size: Any, dimension: float) -> Floats:
    """The radius of a ball of this volume."""
    return (size / volume(1, dimension)) ** (1 / dimension)


def overlap(first: Any, second: Any, distance: Any, dimension: float) -> Floats:
    """A(r1, r2, d): the volume that two balls of these radii share."""

    def cap(radius: Any, offset: Floats) -> Floats:
        across = np.clip(1 - (offset / radius) ** 2, 0, 1)
        share = special.betainc((dimension + 1) / 2, 0.5, across) / 2
        return volume(radius, dimension) * np.where(offset >= 0, share, 1 - share)

    plane = (distance + (first**2 - second**2) / np.maximum(distance, 1e-100)) / 2
    return cap(first, plane) + cap(second, distance - plane)


def distance_of(shared: Any, radius: Any, dimension: float) -> Floats:
    """The distance at which two balls of one radius share this volume."""
    share = np.clip(shared / volume(radius, dimension), 0, 1)
    return 2 * radius * np.sqrt(special.betainccinv(0.5, (dimension + 1) / 2, share))
