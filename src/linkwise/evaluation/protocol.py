"""What is hidden, and what it is ranked against."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from linkwise.errors import InputError, OptionError, UnsupportedError, did_you_mean
from linkwise.evaluation.guides import hard_negative_guides
from linkwise.evaluation.own_pairs import own_negatives, own_trial
from linkwise.graph import Graph
from linkwise.predictor.model import positive
from linkwise.sampling import negatives as draw
from linkwise.sampling import splits
from linkwise.sampling.negatives import Negatives
from linkwise.sampling.splits import Split
from linkwise.sampling.temporal import temporal_split, without_later_nodes
from linkwise.text import count

NEGATIVES = ("all", "uniform", "degree-matched", "hard")
_BY_TIME = ("test_share", "cut", "start", "end", "k_train", "k_test", "distant")
_SETTINGS = {
    "random": ("test_share",),
    "connected": ("test_share",),
    "k-fold": ("folds",),
    "temporal": _BY_TIME,
    "core": _BY_TIME,
    "pairs": ("test_share",),
    "given": ("test",),
}
_DRAWN = {
    "random": splits.random_split,
    "connected": splits.connected_split,
    "pairs": splits.pair_split,
}
_CORE = {"k_train": 3, "k_test": 3}
_FOLDS = 10
_HARD_PER_LINK = 500
_MOST_NEGATIVES = 30_000_000
_REPEATS_UP_TO_LINKS = {5: 20_000, 3: 100_000}


class Trial(NamedTuple):
    split: Split
    negatives: Negatives | None
    """``None`` if the test links are ranked against all non-links."""
    hidden: float | None = None
    """The share of links that the protocol hides at random. Methods may know it."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Protocol:
    """The options of ``evaluate`` that decide what is asked.

    Attributes:
        split: ``random``; ``connected``; ``k-fold``; ``temporal``; ``core``, which is temporal
            with the Core of Liben-Nowell and Kleinberg; or ``pairs``, which holds out linked and
            unlinked pairs alike. By default it follows from the other options, or is random.
        test_share: The share to hide: by default 0.1 of links, or 0.2 of timed rows or of pairs.
        repeats: How many random splits: by default 5, or fewer on a large graph.
        test: Your own test links, as pairs or a file. The graph is then the training graph.
        negatives: ``all``, ``uniform``, ``degree-matched``, ``hard``, or your own.
        per_link: Negatives for each test link: by default 1, or 500 hard ones.

    ``cut``, ``start``, ``end``, ``k_train``, ``k_test`` and ``distant`` are those of
    :func:`~linkwise.sampling.temporal.temporal_split`.
    """

    split: str | None = None
    test_share: float | None = None
    repeats: int | None = None
    folds: int | None = None
    cut: Any = None
    start: Any = None
    end: Any = None
    k_train: int | None = None
    k_test: int | None = None
    distant: bool | None = None
    test: Any = None
    negatives: Any = "all"
    per_link: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        given = [name for names in _SETTINGS.values() for name in self._given(names)]
        if self.split is None:
            fitting = (kind for kind, names in _SETTINGS.items() if set(given) <= set(names))
            object.__setattr__(
                self, "split", next(fitting, "given" if "test" in given else "random")
            )
        if self.split not in _SETTINGS:
            raise OptionError(
                f"There is no split {self.split!r}.{did_you_mean(self.split, _SETTINGS)} "
                f"The splits are: {', '.join(_SETTINGS)}."
            )
        if stray := [name for name in given if name not in _SETTINGS[self.split]]:
            raise OptionError(f"A {self.split} split takes no {stray[0]}. Drop one of the two.")
        if (
            self.drawn is None
            and isinstance(self.negatives, str)
            and not Path(self.negatives).exists()
        ):
            raise OptionError(
                f"The negatives are {', '.join(NEGATIVES)} or a file, but there is no file "
                f"{self.negatives!r}.{did_you_mean(self.negatives, NEGATIVES)}"
            )
        if self.split == "given" and self.test is None:
            raise OptionError("A given split needs your test links, as 'test'.")
        if self.cut is not None and self.test_share is not None:
            raise OptionError("The cut decides the test share. Give one of the two.")
        if self.split == "pairs" and self.drawn != "all":
            raise OptionError("A pairs split brings its own negatives: the held-out non-links.")
        if self.per_link is not None and self.drawn in ("all", None):
            raise OptionError("per_link counts uniform, degree-matched or hard negatives.")
        for name, value in self._given(("repeats", "folds", "per_link")).items():
            positive(name, value)
        if not isinstance(self.seed, int | np.integer) or self.seed < 0:
            raise OptionError(f"The seed must be a whole number of at least 0, not {self.seed!r}.")

    @classmethod
    def of(cls, **settings: Any) -> "Protocol":
        known = [field.name for field in dataclasses.fields(cls)]
        for name in settings.keys() - set(known):
            raise OptionError(f"An evaluation has no option {name!r}.{did_you_mean(name, known)}")
        return cls(**settings)

    @classmethod
    def for_another_program(cls, **settings: Any) -> "Protocol":
        """One split and, unless told otherwise, few enough negatives to write down."""
        if settings.get("split") != "pairs":
            settings.setdefault("negatives", "uniform")
        plan = cls.of(**settings | {"repeats": settings.get("repeats") or 1})
        if plan.repeats != 1 or plan.split == "k-fold":
            raise OptionError(
                "Another program scores one split at a time. For more, vary the seed."
            )
        return plan

    @property
    def drawn(self) -> str | None:
        """The kind of negatives, unless they are the user's own."""
        named = isinstance(self.negatives, str) and self.negatives in NEGATIVES
        return self.negatives if named else None

    @property
    def by_time(self) -> bool:
        return self.split in ("temporal", "core")

    def trials(self, graph: Graph) -> list[Trial]:
        """Every split with its negatives. A split that involves no chance is made once."""
        if self.split == "given":
            split, own = own_trial(graph, self.test, None if self.drawn else self.negatives)
            return [Trial(split, own or self._negatives(split, 0))]
        shares = dict.fromkeys(("random", "connected"), self.test_share or splits.SHARE)
        hidden = (shares | {"k-fold": 1 / (self.folds or _FOLDS)}).get(self.split or "")
        made = enumerate(self._splits(graph))
        return [Trial(split, self._negatives(split, repeat), hidden) for repeat, split in made]

    def inner(self) -> "Protocol":
        """A protocol that splits a training graph again, for choosing among options."""
        kind = {"k-fold": "random", "given": "random", "core": "temporal"}.get(self.split or "")
        share = None if kind else self.test_share
        return Protocol(split=kind or self.split, test_share=share, repeats=1, seed=self.seed)

    def settings(self) -> dict[str, Any]:
        """The options that were set."""
        return self._given(tuple(field.name for field in dataclasses.fields(self)))

    def _given(self, names: tuple[str, ...]) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def _splits(self, graph: Graph) -> list[Split]:
        if not graph.n_edges:
            raise InputError("The graph has no links between different nodes to hide.")
        share: dict[str, Any] = {} if self.test_share is None else {"share": self.test_share}
        if self.by_time:
            core: dict[str, Any] = _CORE if self.split == "core" else {}
            split = temporal_split(graph, **share, **core | self._given(_BY_TIME[1:]))
            return [without_later_nodes(split)]
        if self.split == "k-fold":
            return list(splits.k_fold(graph, self.folds or _FOLDS, self.seed))
        usual = (n for n, links in _REPEATS_UP_TO_LINKS.items() if graph.n_edges <= links)
        return [
            _DRAWN[self.split or ""](graph, **share, seed=self.seed, repeat=repeat)
            for repeat in range(self.repeats or next(usual, 1))
        ]

    def _negatives(self, split: Split, repeat: int) -> Negatives | None:
        if self.drawn is None:
            return own_negatives(split, self.negatives)
        if not split.n_non_links:
            cure = " To test each relation, use --split pairs." * (
                split.train.relations is not None
            )
            raise InputError(f"Every pair is a link, so there is nothing to tell links from.{cure}")
        if self.drawn == "all":
            return None
        each = self.per_link or (_HARD_PER_LINK if self.drawn == "hard" else 1)
        size = each * len(split.test)
        if size > _MOST_NEGATIVES:
            raise UnsupportedError(
                f"{count(size, 'negative')} are more than the {_MOST_NEGATIVES:,} that may be "
                "drawn. Lower per_link, or rank all non-links, which stores none."
            )
        if self.drawn == "hard":
            return draw.hard_negatives(split, hard_negative_guides(split.train, self.seed), each)
        sample = (
            draw.uniform_negatives if self.drawn == "uniform" else draw.degree_matched_negatives
        )
        return sample(split, size, self.seed, repeat)
