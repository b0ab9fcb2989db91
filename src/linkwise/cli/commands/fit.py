from pathlib import Path

import click

from linkwise import progress
from linkwise.cli import options


@click.command("fit")
@options.output_to(help="The file for the model, such as model.lw.", required=True)
@options.method_options
@options.graph_options
@options.cluster_option
@options.run_options
def command(graph: options.GraphSource, choice: options.MethodChoice, output: Path) -> None:
    """Fit a method to GRAPH and save it. The file then stands in for GRAPH in any command."""
    from linkwise.io.model_file import check_replaceable

    check_replaceable(output)
    _, fit = choice.open(graph)
    model = fit()
    model.save(output)
    progress.note(f"Saved {model.method.name} to {output}. Next: linkwise predict {output}")
