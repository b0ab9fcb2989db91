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
        tags = pl.concat_str(
            [pl.when(tag).then(pl.lit(tag)) for tag in TAGS], separator=", ", ignore_nulls=True
        )
        emit(methods().select("name", "family", "summary", supports=tags))
    else:
        emit(methods())


def _described(method: str) -> str:
    from linkwise.families import registry
    from linkwise.predictor.options import options_of

    cls = registry.method_class(method)
    page = click.HelpFormatter(max_width=100)
    page.write(f"{cls.name}: {inspect.getdoc(cls)}\n")
    with page.section("Options, each set with -p NAME=VALUE"):
        page.write_dl(
            [
                (f"{name}={str(spec.default).lower()}", f"{spec.help} Takes {spec.takes()}.")
                for name, spec in options_of(cls).items()
            ]
        )
    return page.getvalue()
