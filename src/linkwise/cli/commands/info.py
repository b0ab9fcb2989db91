import click

from linkwise.cli import options


@click.command("info")
@options.graph_options
@options.run_options
def command(graph: options.GraphSource) -> None:
    """Show what GRAPH holds, and how it was read."""
    import polars as pl

    from linkwise.cli.output import emit

    reading = graph.read()
    network = reading.graph
    facts = reading.facts | {
        "directed": "yes" if network.directed else "no",
        "nodes": network.n_nodes,
        "links": network.n_edges,
        "repeats": network.n_repeats,
        "loops": network.n_loops,
        "isolated nodes": (network.adjacency().degree == 0).sum(),
    }
    emit(pl.DataFrame({"fact": list(facts), "value": [str(value) for value in facts.values()]}))
