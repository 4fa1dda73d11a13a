"""Where a small graph's nodes go on a map: a force-directed layout with the forces of ForceAtlas2.

All pairs of nodes repel, so a step takes O(n²) time and memory. The start is seeded.
"""

from typing import Any

import numpy as np

from graphbuild.storage.columns import Array

STEPS = 120

_ROOM = 0.72  # The least distance between two nodes, as a share of that in an even grid.
_SPACING_STEPS = 40
_SPRING = 4.0
_GRAVITY = 1.0  # It keeps the parts that no link joins in sight.
_EVENNESS = 0.5  # How far distances from the centre give way to their order, lest outliers squeeze the rest.
_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)


def layout(links: Any, communities: Array) -> Array:
    """A row of x and y, from 0 to 1, for each node of a sparse matrix. `communities` sets the start."""
    springs = (links + links.T).astype(np.float32)
    springs.data = np.log1p(springs.data)  # Or one link in a large site's footer would outweigh all others.
    # In a dense graph the many springs of each node would pull it into one ball.
    softness = 1 / np.sqrt(np.maximum(springs.sum(axis=1), 1))
    springs = springs.multiply(softness[:, None]).multiply(softness[None, :]).tocsr()
    stiffness = springs.sum(axis=1)[:, None]
    places = _start(communities)
    for reach in np.geomspace(0.3, 0.003, STEPS, dtype=np.float32):
        force = _repulsion(places) + _SPRING * (springs @ places - stiffness * places) - _GRAVITY * places
        length = np.linalg.norm(force, axis=1, keepdims=True)
        places += force * (reach / (length + 1))
    return _spaced(_fitted(places))


def _start(communities: Array) -> Array:
    """Each community is a cloud, and the clouds lie as a sunflower's seeds do, the largest in the middle."""
    radii, angles = np.sqrt(communities / (communities.max() + 1)), communities * _GOLDEN_ANGLE
    centres = np.column_stack((radii * np.cos(angles), radii * np.sin(angles)))
    places: Array = centres + np.random.default_rng(0).normal(0, 0.1, centres.shape)
    return places.astype(np.float32)


def _repulsion(places: Array) -> Array:
    """The mean, over the other nodes, of a push that falls with the distance."""
    squares, ones = (places**2).sum(axis=1) + 1e-4, np.ones(len(places), np.float32)
    # One product gives |a|² + |b|² - 2a·b, the squared distance, for every pair.
    strengths = np.column_stack((squares, ones, places)) @ np.column_stack((ones, squares, -2 * places)).T
    np.reciprocal(strengths, out=strengths)
    np.fill_diagonal(strengths, 0)
    sums = strengths @ np.column_stack((places, ones))
    pushes: Array = (places * sums[:, 2:] - sums[:, :2]) / len(places)
    return pushes


def _spaced(places: Array) -> Array:
    """Push apart the nodes that lie too close for their dots and labels."""
    from scipy.spatial import KDTree

    room = _ROOM / np.sqrt(max(len(places), 16))
    for _ in range(_SPACING_STEPS):
        ones, others = KDTree(places).query_pairs(room, output_type="ndarray").T
        between = places[ones] - places[others]
        distances = np.linalg.norm(between, axis=1, keepdims=True) + 1e-9
        pushes = between / distances * (room - distances) / 4
        np.add.at(places, ones, pushes)
        np.add.at(places, others, -pushes)
        places = _in_unit_square(places)
    return places


def _fitted(places: Array) -> Array:
    centred = (places - places.mean(axis=0)).astype(float)
    radii = np.linalg.norm(centred, axis=1) + 1e-9
    even = np.sqrt((radii.argsort().argsort() + 0.5) / len(radii))
    centred *= ((1 - _EVENNESS) / radii.max() + _EVENNESS * even / radii)[:, None]
    return _in_unit_square(centred)


def _in_unit_square(places: Array) -> Array:
    low, high = places.min(axis=0), places.max(axis=0)
    fitted: Array = 0.5 + (places - (low + high) / 2) / np.maximum(high - low, 1e-6)
    return fitted
