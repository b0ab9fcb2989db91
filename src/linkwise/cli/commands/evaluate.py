import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from linkwise import progress
from linkwise.cli import options
from linkwise.cli.protocol_options import ProtocolChoice, from_recipe, protocol_options
from linkwise.errors import OptionError, UnsupportedError
from linkwise.io import PAGE_ENDINGS, TABLE_ENDINGS

if TYPE_CHECKING:
    from linkwise.evaluation.result import Evaluation

_COUNT = click.IntRange(min=1)
_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("evaluate")
@click.option(
    "-m",
    "--method",
    "listed",
    metavar="A,B,C",
    multiple=True,
    help="Methods, or your own as FILE.py:NAME.  [default: a set that suits the graph]",
)
@click.option(
    "-p",
    "--param",
    "params",
    metavar="[METHOD.]NAME=VALUE",
    multiple=True,
    help="An option of one method, or of all that have it.",
)
@options.missing_option
@options.effort_option
@options.pair_attributes_option
@click.option(
    "--search",
    metavar="[METHOD.]NAME=A,B,C",
    multiple=True,
    help="Values of an option to choose among, on an inner split.",
)
@click.option(
    "--scores", type=options.InputFile(), multiple=True, help="Scores from another program."
)
@click.option("--report", type=_FILE, metavar="FILE.html", help="Write a report.")
@options.output_option
@click.option("--scored", type=_FILE, help="Write the winner's pairs with labels and scores.")
@click.option("-k", type=_COUNT, default=10, metavar="K", help="Each node's list.  [default: 10]")
@click.option("--rank-by", metavar="METRIC", help="The deciding column.  [default: ndcg]")
@click.option("--repeats", type=_COUNT, metavar="N", help="Random splits.  [default: up to 5]")
@click.option("--folds", type=_COUNT, metavar="N", help="Of a k-fold split.  [default: 10]")
@click.option("--exact", is_flag=True, help="Score every pair, however long it takes.")
@click.option("--lists/--no-lists", default=True, help="Rank all non-links beside sampled ones.")
@protocol_options
@options.graph_options
@options.cluster_option
@options.run_options
def command(
    graph: options.GraphSource,
    protocol: ProtocolChoice,
    listed: tuple[str, ...],
    params: tuple[str, ...],
    missing: str | None,
    effort: str | None,
    pair_attributes: str | None,
    search: tuple[str, ...],
    scores: tuple[str, ...],
    report: Path | None,
    output: Path | None,
    scored: Path | None,
    **settings: Any,
) -> None:
    """Measure which method predicts GRAPH best, and how well.

    GRAPH may also be a folder that 'linkwise split' wrote.
    """
    from linkwise.cli.output import emit
    from linkwise.cli.warming import compiling_ahead
    from linkwise.evaluation.defaults import default_methods
    from linkwise.evaluation.entrants import built_in_names
    from linkwise.evaluation.running import evaluate, planned
    from linkwise.io.reading import read_pair_attributes

    if Path(graph.path).is_dir():
        graph, protocol = from_recipe(graph, protocol)
        settings["repeats"] = settings["repeats"] or 1
    names = [name.strip() for part in listed for name in part.split(",") if name.strip()]
    _check_destinations(report, [scored, output], names)
    # Slips of the keyboard are caught before the graph is read.
    asked = protocol.settings(graph) | {name: settings.pop(name) for name in ("repeats", "folds")}
    plan = planned(asked, bool(scores))
    built_in_names(names)
    shortcuts = options.MethodChoice(None, (), missing, effort).settings()
    params += tuple(f"auto.{name}={value}" for name, value in shortcuts.items())

    network = graph.read().graph
    if pair_attributes is not None:
        file = graph.options.beside(pair_attributes)
        settings["pair_attributes"] = read_pair_attributes(file, network)
    names = names or default_methods(network, plan)
    stems = [Path(file).name.partition(".")[0] for file in scores]
    distinct = len({*stems, *names}) == len(stems) + len(names)
    with compiling_ahead(network, built_in_names(names)):
        result = evaluate(
            network,
            names,
            options=_by_method(params, built_in_names(names), several=False),
            search=_by_method(search, built_in_names(names), several=True),
            scores=dict(zip(stems if distinct else scores, scores, strict=True)),
            **settings,
            **asked,
        )
    if result.winner is None:
        why = " ".join(f"{name}: {reason}" for name, reason in result.failures.items())
        raise UnsupportedError(f"No method could be evaluated. {why}")

    facts = result.describe()
    for name in ("Split", "Splits", "Negatives"):
        progress.note(f"{name}: {facts[name]}")
    _give_table(result, output)
    progress.note(result.summary())
    if scored is not None:
        emit(result.scored(), scored)
    if report is not None:
        result.to_html(report)
        progress.note(f"Wrote the report to {report}.")


def _check_destinations(report: Path | None, tables: list[Path | None], names: list[str]) -> None:
    from linkwise.io.writing import check_destination

    inputs = click.get_current_context().meta["inputs"] + [
        name.rpartition(":")[0] for name in names
    ]
    outputs = [(report, PAGE_ENDINGS), *((path, TABLE_ENDINGS) for path in tables)]
    for path, endings in outputs:
        if path is not None:
            check_destination(path, list(filter(None, inputs)), endings)
    paths = [path.resolve() for path, _ in outputs if path is not None]
    if len(set(paths)) < len(paths):
        raise OptionError("Two outputs have the same name. Give each its own file.")


def _by_method(texts: tuple[str, ...], names: list[str], several: bool) -> dict[str, Any]:
    """``[METHOD.]NAME=VALUE`` as the values of options, by method."""
    from linkwise.families import registry
    from linkwise.predictor.options import options_of

    found: dict[str, dict[str, Any]] = {}
    for key, text in options.MethodChoice(None, texts).settings().items():
        method, _, option = key.rpartition(".")
        option = option.replace("-", "_")
        classes = list(map(registry.method_class, [method] if method else names))
        owners = [cls for cls in classes if option in options_of(cls)]
        if not owners:
            raise OptionError(
                f"{method or 'No method here'} has {'no' if method else 'the'} option {option!r}. "
                "'linkwise methods METHOD' lists a method's options."
            )
        for cls in owners:
            parse = options_of(cls)[option].parsed
            value = [parse(part.strip()) for part in text.split(",")] if several else parse(text)
            found.setdefault(cls.name, {})[option] = value
    return found


def _give_table(result: "Evaluation", output: Path | None) -> None:
    """Every column, with the interval of the deciding one; a terminal gets those that fit."""
    import polars as pl

    from linkwise.cli.output import emit

    table, metric, k = result.table, result.metric, result.yardstick.k
    if output is not None or not sys.stdout.isatty():
        bounds = result.intervals.filter(pl.col("metric") == metric).select(
            "method", *(pl.col(end).alias(f"{metric}_{end}") for end in ("low", "high"))
        )
        emit(table.join(bounds, on="method", how="left", maintain_order="left"), output)
        return
    ran = table.head(len(result.methods))
    wanted = [metric, f"recall@{k}", "precision@n", "auc", "mrr", f"hits@{k}"]
    shown = [name for name in dict.fromkeys(wanted) if ran[name].is_not_null().any()]
    emit(ran.select("method", *shown[:4], "seconds"))
    for name, note in table.select("method", "note").drop_nulls().iter_rows():
        progress.note(f"{name}: {'not evaluated. ' * (name in result.failures)}{note}")
