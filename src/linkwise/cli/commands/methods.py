import inspect
import sys

import click


@click.command("methods")
@click.argument("method", required=False)
def command(method: str | None) -> None:
    """List the methods, or describe METHOD and its options."""
    import polars as pl

    from linkwise.api import methods
    from linkwise.cli.output import emit
    from linkwise.predictor.method import TAGS

    if method is not None:
        click.echo(_described(method), nl=False)
    elif sys.stdout.isatty():
        letters = (pl.when(tag).then(pl.lit(tag[0])).otherwise(pl.lit("-")) for tag in TAGS)
        emit(methods().select("name", "summary", supports=pl.concat_str(letters)))
        click.echo(f"Supports: {', '.join(f'({tag[0]}){tag[1:]}' for tag in TAGS)}.")
    else:
        emit(methods())


def _described(method: str) -> str:
    from linkwise.families import registry
    from linkwise.predictor.options import options_of

    cls = registry.method_class(method)
    page = click.HelpFormatter(max_width=100)
    page.write(f"{cls.name}: {inspect.getdoc(cls)}\n".replace("``", "'"))
    with page.section("Options, each set with -p NAME=VALUE"):
        page.write_dl(
            [
                (f"{name}={str(spec.default).lower()}", f"{spec.help} Takes {spec.takes()}.")
                for name, spec in options_of(cls).items()
            ]
        )
    return page.getvalue()
