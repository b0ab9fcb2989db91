"""The pair features of ``auto`` that have closed forms, from dense matrices."""

import numpy as np

from linkwise.families.learned._features import Features, Plan
from linkwise.families.learned._features.traits import readings, traits


def features_of(graph, budget, width):
    """The real features, to compare with those below."""
    plan = Plan(budget, width, 1, 2, 1, int(graph.weighted), int(graph.timed), 0, 0)
    return Features(graph, plan, traits(graph, readings(graph), 0), np.empty(0, int), None, 0)


def normalised(matrix):
    return matrix / np.sqrt(np.outer(matrix.sum(1), matrix.sum(0))).clip(min=1e-30)


def dense_features(adjacency):
    """By name, each feature for every pair (first end, second end)."""
    a = adjacency.astype(float)
    k = a.sum(axis=1)
    safe = np.maximum(k, 1)
    step, root = a / safe[:, None], np.sqrt(np.outer(safe, safe))
    normed, common = a / root, a @ a
    power = np.linalg.matrix_power
    rooted = sum(0.8 ** (t - 1) * power(step, t) for t in range(1, 9)) / np.sqrt(safe)
    triangles = np.diag(power(a, 3)) / 2
    shared = a / safe @ a
    likeness = shared / np.sqrt(np.outer(shared.diagonal(), shared.diagonal())).clip(min=1e-30)
    closure = a * (1 + common) / np.maximum(k - common, 1)
    likest = (likeness[:, None, :] * a[None, :, :]).max(axis=2)
    return {
        "common neighbors": common,
        "adamic-adar": a / np.log(np.maximum(k, 2)) @ a,
        "resource allocation": a / safe @ a,
        "jaccard": common / np.maximum(np.add.outer(safe, safe) - common, 1),
        "three-paths": power(a, 3),
        "l3": a @ normed @ a,
        "three-step": a / safe @ a / safe @ a,
        "four-step": power(normed, 4),
        "five-step": 2 * power(normed, 5),
        "six-step": power(normed, 6),
        "pagerank, first end": rooted,
        "pagerank, second end": rooted.T,
        "pagerank product": rooted @ rooted.T * root,
        "likest neighbor, first end": likest,
        "likest neighbor, second end": likest.T,
        "like neighbors, first end": likeness**2 @ a,
        "closure": closure @ closure.T,
        "closure, second end": a @ closure.T,
        "leaves, first end": np.tile(a @ (k == 1), (len(k), 1)).T,
        "triangles, first end": np.tile(triangles, (len(k), 1)).T,
        "mean neighbor degree, second end": np.tile(step @ k, (len(k), 1)),
    }
