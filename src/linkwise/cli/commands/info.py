from pathlib import Path

import click

from linkwise.cli import options


@click.command("info")
@options.output_option
@options.graph_options
@options.run_options
def command(graph: options.GraphSource, output: Path | None) -> None:
    """Show what GRAPH holds, and how it was read."""
    import numpy as np
    import polars as pl
    from scipy.sparse.csgraph import connected_components

    from linkwise.cli.output import emit
    from linkwise.graph.export import record_values

    reading = graph.read()
    network, records = reading.graph, reading.graph.records
    lists = network.adjacency()
    components = connected_components(network.forward_lists().to_scipy(), directed=False)[1]
    facts: dict[str, object] = {
        **reading.facts,
        "directed": "yes" if network.directed else "no",
        "bipartite": "yes" if network.bipartite else "no",
        "nodes": network.n_nodes,
    }
    if network.bipartite:
        facts |= {"left nodes": network.n_left, "right nodes": network.n_nodes - network.n_left}
    facts |= {
        "links": network.n_edges,
        "repeats": network.n_repeats,
        "loops": network.n_loops,
        "isolated nodes": (lists.degree == 0).sum(),
        "components": components.max(initial=-1) + 1,
        "largest component": np.bincount(components).max(initial=0),
    }
    for name, values in record_values(network, records).items():
        if name == "relation":
            facts["relations"] = len(network.relations or ())
        elif len(values):
            ends = (str(end).removesuffix(".0") for end in (values.min(), values.max()))
            facts[f"{name}s"] = "from {} to {}".format(*ends)
    if network.attributes is not None:
        facts["attributes"] = ", ".join(network.attributes.columns)
    if network.features is not None:
        facts["features"] = network.features.shape[1]
    frame = pl.DataFrame({"fact": list(facts), "value": [str(value) for value in facts.values()]})
    emit(frame, output)
