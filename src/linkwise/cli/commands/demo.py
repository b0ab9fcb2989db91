import click

from linkwise import progress
from linkwise.cli import options

_SHOWN = 15


@click.command("demo")
@options.run_options
def command() -> None:
    """Predict links among the characters of Les Misérables."""
    import networkx

    from linkwise.api import fit
    from linkwise.cli.output import emit
    from linkwise.graph import Graph

    graph = Graph(networkx.les_miserables_graph().edges)
    progress.note(f"Characters of Les Misérables who meet (Knuth 1993): {graph.describe()}.")
    model = fit(graph)
    emit(links := model.top(_SHOWN))
    progress.note(model.outlook(links))
    progress.note("Now with your own links: linkwise predict edges.csv")
