"""Boosted trees under the likelihood of ``Examples``, trained by LightGBM."""

from typing import Any

import numpy as np

from linkwise import threads
from linkwise.arrays import Floats
from linkwise.errors import LinkwiseError
from linkwise.families.learned._examples import Examples
from linkwise.families.learned._trees import MOST_LEAVES

_CHECK_EVERY = 5
_PATIENCE = 15
_ALWAYS = {"use_missing": False, "verbosity": -1, "deterministic": True, "force_col_wise": True}
_SETTINGS = {
    "learning_rate": 0.15,
    "lambda_l2": 10.0,
    "feature_fraction": 0.25,
    "min_sum_hessian_in_leaf": 2.0,
    "max_delta_step": 2.0,
    "max_bin": 31,
    "bin_construct_sample_cnt": 10_000,
    "objective": "none",
    "metric": "none",
}


def boost(examples: Examples, start: Floats, bag: int, most: int, seed: int) -> tuple[Any, Floats]:
    """A booster that adds to the log-odds ``start``, and what it adds for the part of the examples
    that has the bag's number, which it holds out."""
    lightgbm, aside = load_lightgbm(), examples.part == bag
    learn, check = examples.take(~aside), examples.take(aside)
    leaves = int(np.clip(np.sqrt(examples.labels.sum() / 40), 8, MOST_LEAVES))
    settings = _SETTINGS | repeatable(seed + bag) | {"num_leaves": leaves}
    data = lightgbm.Dataset(learn.rows, init_score=start[~aside], params=settings)
    booster = lightgbm.Booster(settings, data)
    booster.add_valid(data.create_valid(check.rows, init_score=start[aside], params=settings), "")
    best, best_loss, held_out = 0, check.losses(start[aside]).sum(), start[aside]

    def judge(log_odds: Floats, _: Any) -> tuple[str, float, bool]:
        nonlocal best, best_loss, held_out
        if (loss := check.losses(log_odds).sum()) < best_loss:
            best, best_loss, held_out = booster.current_iteration(), loss, log_odds.copy()
        return "loss", loss, False

    for trees in range(1, most + 1):
        threads.checkpoint()
        booster.update(fobj=lambda log_odds, _: learn.derivatives(log_odds))
        if trees % _CHECK_EVERY == 0:
            booster.eval_valid(judge)
            if trees >= best + _PATIENCE:
                break
    for _ in range(booster.current_iteration() - best):
        booster.rollback_one_iter()
    return booster.free_dataset(), held_out - start[aside]


def repeatable(seed: int) -> dict[str, Any]:
    """A booster is one chunk on our own pool. OpenMP's threads would not survive a fork."""
    return _ALWAYS | {"num_threads": 1, "seed": seed % 2**31}


def load_lightgbm() -> Any:
    try:
        import lightgbm
    except OSError as error:
        raise LinkwiseError(
            f"LightGBM cannot load ({error}). It needs an OpenMP runtime: install libgomp1 on "
            "Debian or Ubuntu, libgomp on Fedora, or libomp with Homebrew."
        ) from None
    return lightgbm
