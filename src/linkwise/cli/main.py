"""The ``linkwise`` program. A command is registered by having a file in ``commands``."""

import gc
import importlib
import io
import pkgutil
import sys
from typing import Any

import click

from linkwise import interrupts
from linkwise.cli import commands
from linkwise.errors import LinkwiseError
from linkwise.text import printable

_INTERRUPTED = 130


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="linkwise")
def cli() -> None:
    """Find the links that a network is missing. Try: linkwise demo"""


for _module in pkgutil.iter_modules(commands.__path__):
    cli.add_command(importlib.import_module(f"{commands.__name__}.{_module.name}").command)


def run(arguments: list[str] | None = None) -> int:
    """Run one command line and give its exit status. A user's mistake shows no traceback."""
    try:
        return cli.main(arguments, prog_name="linkwise", standalone_mode=False) or 0
    except click.ClickException as error:
        shown = io.StringIO()
        error.show(shown)
        click.echo("\n".join(map(printable, shown.getvalue().splitlines())), err=True)
        return error.exit_code
    except click.Abort:
        return _INTERRUPTED
    except (LinkwiseError, OSError) as error:
        click.echo(f"Error: {printable(error)}", err=True)
    except MemoryError:
        click.echo("Error: out of memory. Ask for fewer results or use a lighter method.", err=True)
    return 1


def _stoppable(callback: Any) -> Any:
    """After the parsing, so that --help stays quick."""

    def call(**values: Any) -> Any:
        import logging

        interrupts.stop_at_once()
        # Without a writable home Matplotlib works from a temporary folder, and warns at length.
        logging.getLogger("matplotlib").setLevel(logging.ERROR)
        return callback(**values)

    return call


def main() -> None:
    # Loading the libraries makes many objects and no garbage. Searching them for it, then and
    # again on the way out, would take a third of a short run.
    gc.set_threshold(10_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that lacks a letter
    for command in cli.commands.values():
        command.callback = _stoppable(command.callback)
    status = run()
    if status == _INTERRUPTED:
        interrupts.end()
    gc.freeze()
    sys.exit(status)
