"""The options that decide a split, which ``split`` and ``evaluate`` share."""

import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from linkwise.cli.options import GraphSource, InputFile, group
from linkwise.errors import InputError, OptionError

RECIPE = "split.json"
_SPLITS = ["random", "connected", "k-fold", "temporal", "core", "pairs"]


@dataclass(frozen=True)
class ProtocolChoice:
    split: str | None = None
    test_share: float | None = None
    cut: str | None = None
    start: str | None = None
    end: str | None = None
    k_train: int | None = None
    k_test: int | None = None
    distant: bool | None = None
    test: str | None = None
    negatives: str | None = None
    per_link: int | None = None
    seed: int | None = None

    def settings(self, graph: GraphSource) -> dict[str, Any]:
        """The options that were typed. The user's own pairs are laid out like their graph."""
        from linkwise.evaluation.pair_tables import PairFile
        from linkwise.evaluation.protocol import NEGATIVES
        from linkwise.io.source import FileOptions

        typed = {name: value for name, value in vars(self).items() if value is not None}
        layout = FileOptions(
            header=graph.header, separator=graph.separator, encoding=graph.encoding
        )
        ends = {"source": graph.source, "target": graph.target}
        if self.test:
            typed["test"] = PairFile(self.test, layout, ends)
        if self.negatives not in (None, *NEGATIVES) and Path(typed["negatives"]).exists():
            typed["negatives"] = PairFile(typed["negatives"], layout, ends)
        return typed


def _number(name: str, words: str) -> Any:
    return click.option(name, type=click.IntRange(min=0), metavar="N", help=words)


protocol_options = group(
    "protocol",
    ProtocolChoice,
    click.option("--split", type=click.Choice(_SPLITS), help="What to hide.  [default: random]"),
    click.option(
        "--test-share",
        type=float,
        metavar="SHARE",
        help="How much to hide.  [default: 0.1; 0.2 by time or of pairs]",
    ),
    click.option("--cut", metavar="TIME", help="When the test period begins: a date or a number."),
    click.option("--start", metavar="TIME", help="When the training period begins."),
    click.option("--end", metavar="TIME", help="When the test period ends."),
    _number("--k-train", "By time: rank only nodes with N neighbours before the cut."),
    _number("--k-test", "By time: rank only nodes with N neighbours after the cut."),
    click.option(
        "--distant", is_flag=True, default=None, help="By time: skip pairs two steps apart."
    ),
    click.option("--test", type=InputFile(), help="Your own test links; GRAPH is for training."),
    click.option(
        "--negatives",
        type=InputFile(),
        metavar="KIND|FILE",
        help="all, uniform, degree-matched, hard, or your own.  "
        "[default: all; uniform for another program]",
    ),
    _number("--per-link", "Negatives for each test link.  [default: 1; 500 hard]"),
    _number("--seed", "Seed of every random choice.  [default: 0]"),
)


def recipe(graph: GraphSource, protocol: ProtocolChoice) -> str:
    """What it takes to make the same split again, from any working folder."""

    def anchored(choices: Any, *files: str) -> dict[str, Any]:
        given = {
            name: value for name, value in dataclasses.asdict(choices).items() if value is not None
        }
        found = (name for name in files if name in given and Path(given[name]).is_file())
        return given | {name: str(Path(given[name]).resolve()) for name in found}

    parts = (
        anchored(graph, "path", "nodes", "non_links", "unknown"),
        anchored(protocol, "test", "negatives"),
    )
    return json.dumps({"graph": parts[0], "protocol": parts[1]}, indent=2) + "\n"


def from_recipe(graph: GraphSource, protocol: ProtocolChoice) -> tuple[GraphSource, ProtocolChoice]:
    """The graph and the options of the folder that ``graph`` names, which ``split`` wrote."""
    folder = Path(graph.path)
    if protocol != ProtocolChoice():
        raise OptionError(f"{folder} decides the split. Drop the options for it, or name a file.")
    try:
        saved = json.loads((folder / RECIPE).read_text(encoding="utf-8"))
        graph = dataclasses.replace(graph, **saved["graph"])
        protocol = ProtocolChoice(**saved["protocol"])
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"{folder} is a folder with no {RECIPE} from 'linkwise split'. Name a file of links."
        ) from None
    if graph.path == "-":
        raise InputError(
            f"{folder} was split from standard input. Give that graph and options again."
        )
    inputs = [
        graph.path,
        graph.nodes,
        graph.non_links,
        graph.unknown,
        protocol.test,
        protocol.negatives,
        *map(str, folder.iterdir()),
    ]
    click.get_current_context().meta.setdefault("inputs", []).extend(filter(None, inputs))
    return graph, protocol
