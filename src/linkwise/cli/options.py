"""Groups of options that commands share. Each group arrives as one object."""

import dataclasses
import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from linkwise import progress, threads
from linkwise.errors import OptionError
from linkwise.text import count

if TYPE_CHECKING:
    from linkwise.graph import Graph
    from linkwise.io.reading import Reading
    from linkwise.predictor import Method, Model

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


def group(name: str, cls: Any, *options: Decorator) -> Decorator:
    """Add ``options`` to a command, and pass their values as one dataclass ``cls`` in ``name``."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathered(**values: Any) -> Any:
            own = {field.name: values.pop(field.name) for field in dataclasses.fields(cls)}
            return command(**values, **{name: cls(**own)})

        decorated: Command = gathered
        for add in reversed(options):
            decorated = add(decorated)
        return decorated

    return decorate


class InputFile(click.ParamType[str]):
    """A file to read. It is remembered, so that no output can replace it."""

    name = "file"

    def convert(self, value: Any, param: Any, ctx: Any) -> str:
        ctx.meta.setdefault("inputs", []).append(value)
        return value


@dataclass(frozen=True)
class GraphSource:
    path: str
    directed: bool | None
    bipartite: bool
    source: str | None
    target: str | None
    weight: str | None
    time: str | None
    relation: str | None
    header: bool | None
    nodes: str | None

    def read(self) -> "Reading":
        """Read the graph, and say what was found."""
        from linkwise.io.reading import read_described

        reading = read_described(**vars(self))
        graph = reading.graph
        others = [count(graph.n_repeats, "repeated row")] * bool(graph.n_repeats)
        others += [count(graph.n_loops, "loop")] * bool(graph.n_loops)
        progress.note(f"Read {self.path}: {', '.join([graph.describe(), *others])}.")
        return reading


def _column(role: str, meaning: str) -> Decorator:
    return click.option(
        f"--{role}", metavar="COLUMN", help=f"{meaning}: a name, or a number from 1."
    )


graph_options = group(
    "graph",
    GraphSource,
    click.argument("path", metavar="GRAPH", type=InputFile()),
    click.option("--directed/--undirected", default=None, help="Whether a row is a one-way link."),
    click.option("--bipartite", is_flag=True, help="Sources and targets are two kinds of node."),
    _column("source", "Where links start"),
    _column("target", "Where links end"),
    _column("weight", "The strength of links"),
    _column("time", "The time of links"),
    _column("relation", "The kind of links"),
    click.option("--header/--no-header", default=None, help="Whether the first row names columns."),
    click.option("--nodes", type=InputFile(), help="A table of nodes and their attributes."),
)


@dataclass(frozen=True)
class MethodChoice:
    method: str | None
    params: tuple[str, ...]
    missing: str | None
    seed: str | None

    def settings(self) -> dict[str, str]:
        """The options that were typed, by name."""
        settings = {}
        for param in self.params:
            name, equals, value = param.partition("=")
            if not equals:
                raise OptionError(f"Write an option as -p NAME=VALUE, not as {param!r}.")
            settings[name.strip()] = value.strip()
        shortcuts = {"missing": self.missing, "seed": self.seed}
        return settings | {name: value for name, value in shortcuts.items() if value is not None}

    def create(self, default: str = "auto") -> "Method":
        from linkwise.families import registry

        return registry.create(self.method or default, self.settings(), from_text=True)

    def open(
        self, source: GraphSource, default: str = "auto"
    ) -> tuple["Graph", Callable[[], "Model"]]:
        """The graph that a command works on, and a function that gives its model."""
        method = self.create(default)  # first, so that a typing slip does not wait for a long read
        graph = source.read().graph
        return graph, lambda: method.fit(graph)


method_options = group(
    "choice",
    MethodChoice,
    click.option("-m", "--method", metavar="METHOD", help="See 'linkwise methods'."),
    click.option(
        "-p", "--param", "params", metavar="NAME=VALUE", multiple=True, help="A method's option."
    ),
    click.option("--missing", metavar="SHARE", help="The share of real links that are unobserved."),
    click.option("--seed", metavar="N", help="Seed of every random choice.  [default: 0]"),
)


def run_options(command: Command) -> Command:
    """``--threads`` and ``--quiet``, which take effect as they are parsed."""
    quiet = click.option(
        "-q",
        "--quiet",
        is_flag=True,
        expose_value=False,
        callback=lambda context, option, value: progress.set_quiet(value),
        help="No summaries or progress.",
    )
    cores = click.option(
        "--threads",
        type=int,
        metavar="N",
        expose_value=False,
        callback=lambda context, option, value: threads.set_threads(value),
        help="Threads to use.  [default: all cores]",
    )
    return cores(quiet(command))


def output_option(command: Command) -> Command:
    """``-o FILE``, checked before the command does any work."""

    @functools.wraps(command)
    def checked(output: Path | None, **values: Any) -> Any:
        if output is not None:
            from linkwise.io.writing import check_destination

            check_destination(output, click.get_current_context().meta.get("inputs", []))
        return command(output=output, **values)

    path = click.Path(dir_okay=False, path_type=Path)
    return click.option("-o", "--output", type=path, help="Write to a file.")(checked)
