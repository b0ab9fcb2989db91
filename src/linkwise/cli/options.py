"""Groups of options that commands share. Each group arrives as one object."""

import dataclasses
import functools
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from linkwise import cluster, progress, threads
from linkwise.errors import OptionError, UnsupportedError
from linkwise.io import NETWORK_ENDINGS, PICTURE_ENDINGS, TABLE_ENDINGS
from linkwise.text import count

if TYPE_CHECKING:
    from linkwise.graph import Graph
    from linkwise.io.reading import Reading
    from linkwise.io.source import FileOptions, Source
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
        inputs = ctx.meta.setdefault("inputs", [])
        if value == "-" and value in inputs:
            self.fail("standard input can be read only once.", param, ctx)
        inputs.append(value)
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
    format: str | None = None
    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    sheet: str | None = None
    non_links: str | None = None
    unknown: str | None = None

    @functools.cached_property
    def file(self) -> "Source":
        from linkwise.io.source import Source

        return Source(self.path, self.options)

    @property
    def options(self) -> "FileOptions":
        from linkwise.io.source import FileOptions

        return FileOptions(
            **{f.name: getattr(self, f.name) for f in dataclasses.fields(FileOptions)}
        )

    def read(self) -> "Reading":
        """Read the graph, and say what was found."""
        from linkwise.io.reading import read_described

        reading = read_described(**dataclasses.asdict(self) | {"path": self.file})
        name = self.__dict__.pop("file").name  # The file is used up.
        graph = reading.graph
        counts = {
            "node attribute": 0 if graph.attributes is None else graph.attributes.width,
            "known non-link": len(graph.non_links),
            "unobserved pair": len(graph.unknown),
            "repeated row": graph.n_repeats,
            "loop": graph.n_loops,
        }
        others = [count(number, noun) for noun, number in counts.items() if number]
        unused = reading.facts.get("unused columns")
        left_out = f" Columns not used: {textwrap.shorten(unused, 80)}." if unused else ""
        saved = f"a model of {reading.model.method.name} on " if reading.model else ""
        progress.note(f"Read {name}: {saved}{', '.join([graph.describe(), *others])}.{left_out}")
        return reading


def _column(role: str, meaning: str) -> Decorator:
    takes = (
        "a name or a number from 1" if role in ("source", "target") else "a name, number or none"
    )
    return click.option(f"--{role}", metavar="COLUMN", help=f"{meaning}: {takes}.")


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
    click.option("--non-links", type=InputFile(), help="A file of pairs known to be absent."),
    click.option("--unknown", type=InputFile(), help="A file of pairs that were never observed."),
    click.option("--format", metavar="NAME", help="Such as table, matrix, pajek or gml."),
    click.option("--separator", metavar="MARK", help="One character, tab or space."),
    click.option("--encoding", metavar="NAME", help="If neither Unicode nor Windows-1252."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--day-first/--month-first", default=None, help="How to read 01/02/2024."),
    click.option("--sheet", "--part", "sheet", metavar="NAME", help="Which sheet or packed file."),
)


@dataclass(frozen=True)
class MethodChoice:
    method: str | None
    params: tuple[str, ...]
    missing: str | None = None
    effort: str | None = None
    seed: str | None = None
    pair_attributes: str | None = None

    def settings(self) -> dict[str, str]:
        """The options that were typed, by name."""
        settings = {}
        for param in self.params:
            name, equals, value = param.partition("=")
            if not equals:
                raise OptionError(f"Write an option as -p NAME=VALUE, not as {param!r}.")
            settings[name.strip()] = value.strip()
        shortcuts = {"missing": self.missing, "effort": self.effort, "seed": self.seed}
        return settings | {name: value for name, value in shortcuts.items() if value is not None}

    def create(self, default: str = "auto") -> "Method":
        from linkwise.families import registry

        return registry.create(self.method or default, self.settings(), from_text=True)

    def open(
        self,
        source: GraphSource,
        default: str = "auto",
        check: Callable[["Method"], object] = lambda method: None,
        suits: Callable[["Model"], bool] = lambda model: True,
    ) -> tuple["Graph", Callable[[], "Model"]]:
        """The graph that a command works on, and a function that gives its model.

        A saved model serves as it is, unless another method or other options are asked for. If it
        has not what the command needs, as ``suits`` tells, the ``default`` method is fitted.
        ``check`` may refuse the method before it is fitted.
        """
        if source.file.container != "model":
            method = self.create(default)  # first, so that a slip does not wait for a long read
            check(method)
            graph = source.read().graph
            return graph, self._fitter(method, graph, source)
        saved = source.read().model
        assert saved is not None
        serves = self.method is not None or suits(saved)
        method = self._amending(saved.method) if serves else self.create(default)
        check(method)
        if method == saved.method and self.pair_attributes is None:
            return saved.graph, lambda: saved
        why = "the options ask" if serves else f"{saved.method.name} has no such result"
        progress.note(f"Fitting {method.name} anew to the saved graph, as {why}.")
        return saved.graph, self._fitter(method, saved.graph, source, saved)

    def _fitter(
        self, method: "Method", graph: "Graph", source: GraphSource, saved: "Model | None" = None
    ) -> Callable[[], "Model"]:
        """A saved model passes its pair attributes on, unless others are given."""
        from linkwise.families._pair_table import PairInformed, PairTable
        from linkwise.io.reading import read_pair_attributes

        if not isinstance(method, PairInformed):
            if self.pair_attributes is not None:
                raise OptionError(
                    f"{method.name} takes no --pair-attributes. Use eigenmodel or dlfrm."
                )
            return lambda: method.fit(graph)
        table = None if saved is None else PairTable(graph, saved.state).frame()
        if self.pair_attributes is not None:
            table = read_pair_attributes(source.options.beside(self.pair_attributes), graph)
        return lambda: method.fit(graph, table)

    def _amending(self, saved: "Method") -> "Method":
        from linkwise.families import registry
        from linkwise.predictor.options import options_of

        if self.method and registry.method_class(self.method) is not type(saved):
            return self.create()
        specs = options_of(type(saved))
        typed = {name.replace("-", "_"): text for name, text in self.settings().items()}
        changes = {k: specs[k].parsed(text) if k in specs else text for k, text in typed.items()}
        return registry.create(saved.name, {k: getattr(saved, k) for k in specs} | changes)


missing_option = click.option(
    "--missing", metavar="SHARE", help="The share of real links that are unobserved, such as 0.1."
)
effort_option = click.option(
    "--effort",
    type=click.Choice(["fast", "normal", "best"]),
    help="How hard auto tries.  [default: normal]",
)
pair_attributes_option = click.option(
    "--pair-attributes", type=InputFile(), help="A file of pairs and numbers, for latent models."
)
method_options = group(
    "choice",
    MethodChoice,
    click.option("-m", "--method", metavar="METHOD", help="See 'linkwise methods'."),
    click.option(
        "-p", "--param", "params", metavar="NAME=VALUE", multiple=True, help="A method's option."
    ),
    missing_option,
    effort_option,
    click.option("--seed", metavar="N", help="Seed of every random choice.  [default: 0]"),
    pair_attributes_option,
)


@dataclass(frozen=True)
class Occasion:
    """Which kind of link, or which moment, is asked about."""

    of_relation: str | None
    at: str | None

    def check(self, method: "Method") -> None:
        """Refuse before the fit what is sure to be refused after it."""
        if self.of_relation is not None and "relations" not in method.tags:
            raise UnsupportedError(
                f"The scores of {method.name} do not depend on a relation. Use auto or irm."
            )

    def keywords(self, graph: "Graph") -> dict[str, Any]:
        """``relation`` and ``time`` for a model, the relation in the graph's type."""
        from linkwise.graph.times import moment

        if self.at is not None and not graph.timed:
            raise OptionError("--at needs a graph with times. Name their column with --time.")
        return {
            "relation": None if self.of_relation is None else relation_of(graph, self.of_relation),
            "time": None if self.at is None else moment(graph, self.at, "time"),
        }


def relation_of(graph: "Graph", text: str) -> Any:
    """A relation that was typed, as the graph labels it. An unknown one is an error."""
    labels = () if graph.relations is None else graph.relations.series
    label = next((label for label in labels if str(label) == text), text)
    graph.locate_relation(label)
    return label


occasion_options = group(
    "occasion",
    Occasion,
    click.option(
        "--of-relation", metavar="NAME", help="One kind of link, if the method has kinds."
    ),
    click.option("--at", metavar="TIME", help="One moment, if the method's scores depend on time."),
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


def cluster_option(command: Command) -> Command:
    """``--cluster ADDRESS``. It is reached before any other work, so that a slip shows at once."""

    @functools.wraps(command)
    def connected(address: str | None, **values: Any) -> Any:
        with cluster.using(address):
            return command(**values)

    words = "Do the work on the Dask cluster whose scheduler is at this address."
    return click.option("--cluster", "address", metavar="ADDRESS", help=words)(connected)


def output_to(
    *endings: str, help: str = "", required: bool = False, folders: bool = False
) -> Decorator:
    """``-o FILE`` with one of these endings, or with any. It is checked before any work.

    With ``folders`` it may name a folder, which the command gets as ``folder``.
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def checked(output: str | None, **values: Any) -> Any:
            from linkwise.io.writing import check_destination, check_folder, is_folder

            inputs = click.get_current_context().meta.get("inputs", [])
            file = folder = None
            output = None if output == "-" and not required else output
            if output is not None and folders and is_folder(output):
                check_folder(folder := Path(output).expanduser(), inputs)
            elif output is not None:
                check_destination(file := Path(output).expanduser(), inputs, endings)
            return command(output=file, **values, **({"folder": folder} if folders else {}))

        path = click.Path(dir_okay=folders)
        text = help or f"Write to a file: {' '.join(endings)}"
        text += "; with --per-node, also FOLDER/ for partitioned Parquet" * folders
        return click.option("-o", "--output", type=path, required=required, help=text)(checked)

    return decorate


output_option = output_to(*TABLE_ENDINGS)
network_output_option = output_to(*NETWORK_ENDINGS)


def plot_option(what: str) -> Decorator:
    """``--plot FILE``, which is checked before any work."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def checked(plot: str | None, **values: Any) -> Any:
            from linkwise.io.writing import check_destination

            file = None if plot is None else Path(plot).expanduser()
            if file is not None:
                check_destination(file, click.get_current_context().meta["inputs"], PICTURE_ENDINGS)
            return command(plot=file, **values)

        words = f"Also draw {what}: {' '.join(PICTURE_ENDINGS)}"
        return click.option("--plot", type=click.Path(dir_okay=False), help=words)(checked)

    return decorate
