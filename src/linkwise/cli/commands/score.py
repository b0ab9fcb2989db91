from pathlib import Path

import click

from linkwise import progress
from linkwise.cli import options
from linkwise.text import count


@click.command("score")
@options.network_output_option
@options.occasion_options
@options.method_options
@options.graph_options
@click.argument("pairs", type=options.InputFile())
@options.cluster_option
@options.run_options
def command(
    graph: options.GraphSource,
    choice: options.MethodChoice,
    occasion: options.Occasion,
    pairs: str,
    output: Path | None,
) -> None:
    """Score the pairs that the file PAIRS lists, in its order.

    A column 'relation' says which kind of link each row asks about.
    """
    import numpy as np

    from linkwise.cli.output import emit
    from linkwise.io.reading import read_pairs

    network, fit = choice.open(graph, check=occasion.check)
    keywords = occasion.keywords(network)
    by_row = network.relations is not None and not occasion.of_relation
    asked = read_pairs(graph.options.beside(pairs), network, relations=by_row)
    texts = dict.fromkeys(asked.to_dict().get("relation", ()))
    relations = {text: options.relation_of(network, text) for text in texts}
    model = fit()
    if relations and "relations" in model.method.tags:
        scores = np.empty(len(asked))
        for text, relation in relations.items():
            rows = asked["relation"] == text
            scores[rows.to_numpy()] = model.score(
                asked.filter(rows), **keywords | {"relation": relation}
            )
    else:
        asked = asked.select("source", "target")
        scores = model.score(asked, **keywords)
    emit(asked.with_columns(score=scores), output, network)
    if linked := int(network.adjacency("out").contains(*network.index.locate_pairs(asked)).sum()):
        progress.note(
            f"Links already: {linked:,} of {count(len(asked), 'pair')}. The method has seen them, "
            "so their scores are no test of it; 'linkwise audit' scores links as if absent."
        )
