"""What the cells of a table of links say about its two ends. Files and frames share these rules."""

import itertools
import re
from collections.abc import Callable, Mapping, Sequence

import polars as pl

from linkwise.errors import InputError
from linkwise.graph.edge_table import EdgeTable
from linkwise.graph.roles import EXTRA_ROLES, Asked, assign_roles, named_roles, plain
from linkwise.graph.values import is_date, looks_like_value

SAMPLE = 200
"""How many rows are looked at."""

Header = Sequence[str | None] | None

_MOST_COMPARED = 8
_MOST_NAMED = 30
_FEWEST_TELLING_ROWS = 30
_DATE_NAME = re.compile(
    r"(?i:(^|[\W_])(date|time|timestamp|year))$|[a-z](Date|Time|Timestamp|Year)$"
)
_ROW_NAMES = ("id", "no", "row", "#", "edgeid", "linkid")
_RELATIONS = ("type", "kind", "interaction", "predicate", "relationship", "rel")
_NODE_KINDS = (
    "user customer client member person student reader buyer author actor patient player",
    "item product movie film book song track game article paper course business event tag sku",
    "drug compound",
    "gene protein",
    "disease phenotype",
    "plant",
    "pollinator",
)


def link_roles(sample: pl.DataFrame, header: Header, asked: Asked) -> dict[str, str]:
    """The column for each role. Row numbers, dates and empty columns come last as ends."""
    last = [column.name for column in sample if column.null_count() == len(column) and not header]
    last += [column for column, name in zip(sample.columns, header or (), strict=False) if not name]
    last += [name for name in sample.columns if _DATE_NAME.search(name)]
    if header and sample.width > 2:
        name, rows = plain(header[0] or ""), sample.to_series(0).cast(pl.Int64, strict=False)
        names_beside = not any(looks_like_value(str(cell)) for cell in sample.to_series(1))
        counts = name in _ROW_NAMES and (rows.diff() == 1).sum() == len(rows) - 1
        spare = sample.width - len(named_roles(sample.columns, asked)) > 2
        if (counts and names_beside) or (name == "index" and spare and rows.is_unique().all()):
            last.append(sample.columns[0])
    return assign_roles(sample.columns, asked, last)


def by_position(names: Sequence[str], asked: Asked) -> bool:
    """Whether neither the user nor the header says where the ends are."""
    return not named_roles(names, asked).keys() & {"source", "target"}


def other_ends(
    sample: pl.DataFrame, header: Header, roles: Mapping[str, str], bipartite: bool
) -> dict[str, str]:
    """Ends that were taken by position are in doubt if they share no name, and others do or are
    called like two kinds of node."""
    source, target = roles["source"], roles["target"]
    free = sample.drop(roles[role] for role in roles.keys() & EXTRA_ROLES)
    cells = {column.name: column.drop_nulls() for column in free[:, :_MOST_COMPARED]}
    names = {name: set(column) for name, column in cells.items() if column.dtype == pl.String}
    if not {source, target} <= names.keys():
        return {}
    common = names[source] & names[target]
    if all(map(looks_like_value, common)) and not _two_kinds(source, target):
        for first, second in itertools.combinations(free.columns[:_MOST_NAMED], 2):
            if _two_kinds(first, second):
                raise _doubt(roles, first, second, "sound like two kinds of node")
    third = next((name for name in names if name not in (source, target)), None)
    keyed = plain(source) in _ROW_NAMES and cells[source].is_unique().all()
    if keyed and third and all(map(str.isdecimal, names[source] | names[target] | names[third])):
        raise _doubt(roles, target, third, "follow what may be row numbers")
    if common or bipartite:
        return {}
    for first, second in itertools.combinations(names, 2):
        shared = [cell for cell in names[first] & names[second] if not looks_like_value(cell)]
        if len(shared) < 2 or not {first, second} & {source, target}:
            continue
        repeated = 4 * len(names[target]) <= len(cells[target]) or len(names[target]) == 1
        if first == source and (plain(target) in _RELATIONS or (repeated and not header)):
            return {"source": first, "target": second}  # as in 'Ann knows Bob'
        raise _doubt(roles, first, second, "share names")
    return {}


def refuse_dates(
    names: Sequence[str], roles: Mapping[str, str], asked: Asked, texts: Callable[[str], pl.Series]
) -> None:
    """Dates are ends only by the user's word, or for want of other columns."""
    for end in ("source", "target") if len(names) > len(roles) else ():
        if asked.get(end) is not None or plain(roles[end]) == end:
            continue
        cells = texts(roles[end]).drop_nulls()
        spelled = (looks_like_value(cell) and not cell.isdecimal() for cell in cells)
        if len(cells) and all(spelled) and is_date(cells).all():
            raise InputError(
                f"the {end} would be the column {roles[end]!r}, which holds dates. "
                "Say which columns links join with --source and --target."
            )


def _doubt(roles: Mapping[str, str], first: str, second: str, why: str) -> InputError:
    return InputError(
        f"links could join the columns {roles['source']!r} and {roles['target']!r}, or {first!r} "
        f"and {second!r}, which {why}. Say which with --source and --target."
    )


def guess_note(
    roles: Mapping[str, str], unused: Sequence[str], header: Header, guessed: bool
) -> str | None:
    """What to tell the user about columns that were left out without their say."""
    source, target = roles["source"], roles["target"]
    if unused and header is None:
        return (
            f"links join the columns {source} and {target}; column {unused[0]} is not used. "
            "To use it, give --weight, --time or --relation."
        )
    if unused and guessed:
        return (
            f"links join the columns {source!r} and {target!r}. "
            "To choose others, give --source and --target."
        )
    return None


def doubt_about_sides(table: EdgeTable, bipartite: bool, directed: bool | None) -> str | None:
    """Why the ends may be two kinds of node after all, or only one.

    Numbered users and numbered films would merge without a trace, so they need the user's word.
    """
    sources, targets = table.columns["source"], table.columns["target"]
    if table.bipartite or len(sources) < _FEWEST_TELLING_ROWS:
        return None
    if table.nodes is not None:
        marked = not bipartite and "bipartite" in table.nodes.columns
        return "The nodes are marked with two sides. To use them, add --bipartite." * marked or None
    if not sources.dtype == targets.dtype != pl.Object:
        return None
    # In most files the first rows settle it.
    for rows in (1 << 12, 1 << 18, None)[: 1 if bipartite else None]:
        if len(both := targets[:rows].filter(targets[:rows].is_in(sources[:rows].implode()))):
            break
    else:
        apart = "No node is both a source and a target. If they are two kinds, add --bipartite."
        return None if bipartite else apart
    if bipartite:
        named = sources.dtype == pl.String and not looks_like_value(both[0])
        return f"{both[0]!r} is on both sides, which --bipartite makes two nodes." * named or None
    left, right = (table.names.get(end, "") for end in ("source", "target"))
    if not _two_kinds(left, right):
        return None
    doubt = (
        f"{both[0]!r} is in both {left!r} and {right!r}, which sound like two kinds of node. "
        "If they are, add --bipartite"
    )
    if directed is None and sources.dtype.is_integer():
        raise InputError(f"{doubt}; if not, --undirected or --directed.")
    return f"{doubt}."


def _two_kinds(*names: str) -> bool:
    first, second = (re.sub("s?(id|idx|no|name)?$", "", plain(name), count=1) for name in names)
    second = "protein" if first in ("drug", "compound") and second == "target" else second
    kinds = [
        next((kind for kind in _NODE_KINDS if {word, f"{word}s"} & set(kind.split())), None)
        for word in (first, second)
    ]
    return None not in kinds and kinds[0] != kinds[1]
