"""Boosted trees under the likelihood of ``Examples``, trained by LightGBM."""

from typing import Any

import numpy as np

from linkwise import threads
from linkwise.arrays import Floats
from linkwise.errors import LinkwiseError
from linkwise.families.learned._examples import Examples

_BAGS = 2
_MOST_TREES = 250
_CHECK_EVERY = 5
_PATIENCE = 15
_SETTINGS = {
    "learning_rate": 0.12,
    "num_leaves": 16,
    "lambda_l2": 10.0,
    "feature_fraction": 0.25,
    "min_sum_hessian_in_leaf": 2.0,
    "max_delta_step": 2.0,
    "max_bin": 63,
    "bin_construct_sample_cnt": 10_000,
    "use_missing": False,
    "objective": "none",
    "metric": "none",
    "verbosity": -1,
    # Each booster is one chunk on our own pool. OpenMP's threads would not survive a fork.
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
}


def boost(examples: Examples, start: Floats, seed: int) -> tuple[list[Any], Floats]:
    """Boosters that add to the log-odds ``start``, and the log-odds that each gives to the part
    of the examples that it held out; NaN for the other examples."""
    lightgbm = load_lightgbm()
    held_out = np.full(len(start), np.nan)

    def train(bag: int) -> Any:
        aside = examples.part == bag
        learn, check = examples.take(~aside), examples.take(aside)
        settings = _SETTINGS | {"seed": (seed + bag) % 2**31}
        data = lightgbm.Dataset(learn.rows, init_score=start[~aside], params=settings)
        booster = lightgbm.Booster(settings, data)
        valid = data.create_valid(check.rows, init_score=start[aside], params=settings)
        booster.add_valid(valid, "held out")
        best, best_loss, held_out[aside] = 0, check.losses(start[aside]).sum(), start[aside]

        def judge(log_odds: Floats, _: Any) -> tuple[str, float, bool]:
            nonlocal best, best_loss
            if (loss := check.losses(log_odds).sum()) < best_loss:
                best, best_loss, held_out[aside] = booster.current_iteration(), loss, log_odds
            return "loss", loss, False

        for trees in range(1, _MOST_TREES + 1):
            threads.checkpoint()
            booster.update(fobj=lambda log_odds, _: learn.derivatives(log_odds))
            if trees % _CHECK_EVERY == 0:
                booster.eval_valid(judge)
                if trees >= best + _PATIENCE:
                    break
        for _ in range(booster.current_iteration() - best):
            booster.rollback_one_iter()
        return booster

    return threads.run_chunks(train, range(_BAGS), "Training"), held_out


def load_lightgbm() -> Any:
    try:
        import lightgbm
    except OSError as error:
        raise LinkwiseError(
            f"LightGBM cannot load ({error}). It needs an OpenMP runtime: install libgomp1 on "
            "Debian or Ubuntu, libgomp on Fedora, or libomp with Homebrew."
        ) from None
    return lightgbm
