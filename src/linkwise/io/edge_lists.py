"""A table whose rows are links."""

import dataclasses
import re

import polars as pl

from linkwise.errors import InputError
from linkwise.graph import ends
from linkwise.graph.edge_table import EdgeTable
from linkwise.graph.labels import as_text
from linkwise.graph.roles import Asked, plain, recognised
from linkwise.graph.values import parse_dates
from linkwise.io.layout import Expected
from linkwise.io.recognising import KONECT_HEAD
from linkwise.io.source import Source
from linkwise.io.tables import Table, read_cells, with_names

_CYTOSCAPE_NAME = r"^(?<source>.+?) \((?<relation>[^()]*)\) (?<target>.+)$"
_SERIAL_DAYS = (30_000, 60_000)
"""The years 1982 to 2064, as a spreadsheet counts days."""
_SERIAL_1970 = 25_569


def link_roles(
    table: Table, asked: Asked, may_doubt: bool = False, bipartite: bool = False
) -> dict[str, str]:
    """The column for each role. With ``may_doubt`` the cells may overrule a guess."""
    frame = table.frame.head(ends.SAMPLE)
    try:
        roles = ends.link_roles(frame, table.header, asked)
        if may_doubt:
            if ends.by_position(frame.columns, asked):
                roles |= ends.other_ends(frame, table.header, roles, bipartite)
            ends.refuse_dates(frame.columns, roles, asked, lambda name: as_text(frame[name]))
        return roles
    except InputError as error:
        if frame.width == 1 and frame.height:
            problem = (
                "a link needs two fields, but there is one. Add the other or give --separator."
            )
            raise table.source.error(problem, table.lines[0], str(frame[0, 0])) from None
        raise table.source.error(str(error)) from None


def edge_list(table: Table, asked: Asked, bipartite: bool) -> EdgeTable:
    table = _unfolded(table, asked)
    source, names = table.source, table.frame.columns
    if table.frame.is_empty():
        raise source.error("it has a header, but no rows below it.")
    roles = link_roles(table, asked, True, bipartite)
    columns = {role: table.column(name, role) for role, name in roles.items()}
    if "time" in roles and plain(roles["time"]) in ("date", "datetime"):
        columns["time"] = _as_dates(source, columns["time"])
    edges = EdgeTable(columns, names=roles)

    unused = [name for name in names if name not in roles.values()]
    kinds = next((table.frame[name] for name in unused if plain(name) == "type"), None)
    if kinds is not None and kinds.dtype == pl.String:  # as Gephi declares direction
        kinds = kinds.str.to_lowercase()
        if kinds.is_in(["directed", "undirected", "mutual"]).fill_null(False).all():
            edges.directed = not (kinds == "undirected").all()
            edges.mutual = (kinds != "directed").to_numpy() if edges.directed else None
            unused.remove(kinds.name)
    if unused:
        source.facts["unused columns"] = ", ".join(unused)
    if note := ends.guess_note(roles, unused, table.header, ends.by_position(names, asked)):
        source.note(note)
    return edges


def _unfolded(table: Table, asked: Asked) -> Table:
    """With columns for what Cytoscape and networkx fold into one cell."""
    frame = table.frame
    if table.header and not asked.get("source") and "source" not in recognised(frame.columns):
        folded = [n for usual in ("sharedname", "name") for n in frame.columns if plain(n) == usual]
        for name in folded:
            if frame[name].dtype == pl.String and frame[name].str.contains(_CYTOSCAPE_NAME).all():
                parts = frame[name].str.extract_groups(_CYTOSCAPE_NAME).struct.unnest()
                return dataclasses.replace(table, frame=frame.drop(name).with_columns(parts))
    if table.header is None and frame.width == 3 and frame["3"].str.contains(r"^\{.*\}$").all():
        weight = frame["3"].str.extract(r"""['"]weight['"]: *(?:np\.\w+\()?([^,})]+)""")
        frame = frame.drop("3")
        if weight.is_not_null().any():
            frame = frame.with_columns(weight=weight.fill_null("1"))
        return dataclasses.replace(table, frame=frame)
    return table


def _as_dates(source: Source, times: pl.Series) -> pl.Series:
    """Numbers under the name 'date', if they are written as 20240131 or as a spreadsheet's days."""
    if not times.dtype.is_float():
        return times
    if times.is_between(*_SERIAL_DAYS).all():
        source.note("read the numbers among the dates as a spreadsheet's count of days.")
        seconds = ((times - _SERIAL_1970) * 86_400).round().cast(pl.Int64)
        return (seconds * 10**6).cast(pl.Datetime("us"))
    if times.is_between(1e7, 3e7).all():
        dates = parse_dates(
            times.cast(pl.String).str.replace(r"^(\d{4})(\d\d)(\d\d)\.0$", "$1-$2-$3")
        )
        return times if dates.null_count() else dates
    return times


def read_konect(source: Source, asked: Asked) -> EdgeTable:
    """KONECT's first line declares the kind of graph; the third and fourth fields are defined."""
    head = re.match(KONECT_HEAD, source.text())
    if head is None:
        raise source.error("a KONECT file starts like '% sym unweighted'.", 1)
    expected = Expected(positional=True)
    table = with_names(read_cells(source, expected), expected)
    frame, defaults = table.frame, {}
    if frame.width > 2 and not (frame["3"] == "1").all():
        frame, defaults["weight"] = frame.with_columns(pl.col("3").fill_null("1")), "3"
    if frame.width > 3 and asked.get("time") is None:
        if frame["4"].null_count() or (frame["4"] == "\\N").any():
            source.note("some links have no time, so times are not used.")
        else:
            defaults["time"] = "4"
    if head[2] == b"dynamic":
        source.note("rows that remove a link are kept as links of weight -1.")
    taken = {str(column) for column in asked.values()}
    chosen = {role: asked.get(role) for role in asked if asked[role] is not None}
    asked = {role: name for role, name in defaults.items() if name not in taken} | chosen
    table = dataclasses.replace(table, frame=frame)
    roles = link_roles(table, asked)
    columns = {role: table.column(name, role) for role, name in roles.items()}
    source.facts["format"] = "KONECT"
    return EdgeTable(columns, None, head[1] == b"asym", head[1] == b"bip", names=roles)
