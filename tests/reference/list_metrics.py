"""Metrics of one list, as means over every order in which its ties could fall."""

import itertools

import numpy as np


def orders(labels, scores):
    """The labels from the best score down, in each order that the scores allow."""
    levels = sorted(set(scores), reverse=True)
    ties = [[y for y, s in zip(labels, scores, strict=True) if s == level] for level in levels]
    for parts in itertools.product(*(set(itertools.permutations(tie)) for tie in ties)):
        yield np.concatenate(parts)


def found(labels, scores, k):
    return np.mean([order[:k].sum() for order in orders(labels, scores)])


def ndcg(labels, scores, k):
    def gain(order):
        return sum(label / np.log2(place + 2) for place, label in enumerate(order[:k]))

    return np.mean(list(map(gain, orders(labels, scores)))) / gain(sorted(labels, reverse=True))


def middle_rank(score, negatives):
    best = 1 + sum(other > score for other in negatives)
    worst = 1 + sum(other >= score for other in negatives)
    return (best + worst) / 2
