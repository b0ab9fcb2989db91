import dataclasses
from contextlib import ExitStack
from pathlib import Path

import click

from linkwise import interrupts, progress
from linkwise.cli import options
from linkwise.cli.protocol_options import RECIPE, ProtocolChoice, protocol_options, recipe
from linkwise.errors import InputError


@click.command("split")
@click.option(
    "-o",
    "--output",
    "folder",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write.",
)
@protocol_options
@options.graph_options
@options.run_options
def command(graph: options.GraphSource, protocol: ProtocolChoice, folder: Path) -> None:
    """Write training and test links of GRAPH for another program.

    Let that program learn from train.csv and score pairs.csv. Then:

    linkwise evaluate FOLDER --scores FILE
    """
    from linkwise.evaluation.exchange import TABLES, tables
    from linkwise.evaluation.protocol import Protocol
    from linkwise.io.writing import check_destination, replacing, write

    plan = Protocol.for_another_program(**protocol.settings(graph))
    if folder.is_dir():
        for name in [RECIPE, *(f"{table}.csv" for table in TABLES)]:
            check_destination(folder / name, click.get_current_context().meta["inputs"])
            if (folder / name).exists() and not (folder / RECIPE).exists():
                raise InputError(
                    f"{folder / name} is not from an earlier split, and would be lost. "
                    "Name a new folder."
                )
    trial = plan.trials(graph.read().graph)[0]
    frames = dict(tables(trial))

    with interrupts.raising(), ExitStack() as drafts:  # No file is replaced until all are written.
        if not folder.exists():
            folder.mkdir(parents=True)
            drafts.callback(lambda: None if any(folder.iterdir()) else folder.rmdir())
        for name, frame in frames.items():
            write(frame, drafts.enter_context(replacing(folder / f"{name}.csv")))
        text = recipe(
            graph, dataclasses.replace(protocol, negatives=plan.drawn or protocol.negatives)
        )
        drafts.enter_context(replacing(folder / RECIPE)).write_text(text, encoding="utf-8")
    progress.note(trial.split.description)
    if trial.negatives is not None:
        progress.note(trial.negatives.description)
    progress.note(
        f"Wrote {folder}. Learn from train.csv, add a column 'score' to a copy of pairs.csv, and "
        "give the folder and that file to 'linkwise evaluate FOLDER --scores FILE'."
    )
