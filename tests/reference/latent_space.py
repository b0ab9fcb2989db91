"""The formulas of the latent space family, one pair at a time."""

import numpy as np
from scipy.special import expit, log_expit, ndtr


def walk_chances(weights, root, steps, p, q):
    """The chance of every walk of so many steps; ``~root`` is a return from a dead end."""
    chances = {(root,): 1.0}
    for _ in range(steps):
        longer = {}
        for walk, chance in chances.items():
            here = max(walk[-1], ~walk[-1])
            odds = weights[here].astype(float)
            if not odds.any():
                longer[*walk, ~root] = chance
                continue
            if len(walk) > 1 and walk[-1] >= 0:
                previous = max(walk[-2], ~walk[-2])
                for head in range(len(odds)):
                    odds[head] /= p if head == previous else 1 if weights[previous, head] else q
            for head in np.flatnonzero(odds):
                longer[*walk, int(head)] = chance * odds[head] / odds.sum()
        chances = longer
    return chances


def skip_gram_loss(words, contexts, pairs, noise):
    return -sum(
        log_expit(words[u] @ contexts[v])
        + sum(log_expit(-words[u] @ contexts[n]) for n in noise if n != v)
        for u, v in pairs
    )


def factor_predictor(state, measures, pair_attributes, i, j):
    u, core = state["factors"], state["core"]
    total = u[i] @ (core if core.ndim == 2 else np.diag(core)) @ u[j]
    if "biases" in state:
        total += state["biases"][i, 0] + state["biases"][j, -1]
        affinity = state["affinity"]
        total += (
            measures[i]
            @ (affinity if core.ndim == 2 else (affinity + affinity.T) / 2)
            @ measures[j]
        )
    return total + state["coefficients"] @ pair_attributes


def distance_predictor(state, pair_attributes, i, j):
    gap = np.linalg.norm(state["places"][i] - state["places"][j])
    return state["coefficients"] @ pair_attributes - gap


def sampled_loss(predictors, sample, objective):
    links, others = predictors[: sample.n_links], predictors[sample.n_links :]
    if objective.loss != "pointwise":
        return -log_expit(links[sample.rivals] - others).sum() / objective.negatives
    # The chance that a pair is a link, given that it is in the sample.
    chance = (ndtr if objective.probit else expit)(predictors)
    chance = chance / (chance + (1 - chance) * np.exp(-objective.offset))
    return -np.log(chance[: len(links)]).sum() - np.log1p(-chance[len(links) :]).sum()


def numerical_gradient(loss, array, step=1e-5):
    gradient = np.zeros(array.shape)
    for place in np.ndindex(array.shape):
        kept = array[place]
        array[place] = kept + step
        above = loss()
        array[place] = kept - step
        gradient[place] = (above - loss()) / (2 * step)
        array[place] = kept
    return gradient


def posterior_chances(draw_chances, pairs, links, unknown):
    """Each pair's posterior mean chance, from draws of the prior weighted by likelihood."""
    chances, weights = {pair: draw_chances(*pair) for pair in pairs}, 1.0
    for pair in set(pairs) - set(unknown):
        weights = weights * (chances[pair] if pair in links else 1 - chances[pair])
    return {pair: np.average(chance, weights=weights) for pair, chance in chances.items()}
