"""Which column plays which role, judged by the columns' names."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from linkwise.errors import InputError, did_you_mean
from linkwise.text import shortened

Column = str | int
"""A column's name, or its number counted from 1."""
Asked = Mapping[str, Column | None]
"""The column that the user named for each role."""

EXTRA_ROLES = ("weight", "time", "relation")

_OWN_ENDS = {"source", "target"}
_ENDS = [
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("src", "dest"),
    ("src", "tgt"),
    ("src", "trg"),
    ("source", "destination"),
    ("origin", "destination"),
    ("origin", "dest"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("citing", "cited"),
    ("follower", "followee"),
    ("user", "item"),
    ("left", "right"),
    ("head", "tail"),
]
_THINGS = "node|vertex|id|name|protein|gene|symbol|interactor|drug|user|person|author|entity|item"
_FIRST_OF_TWO = re.compile(rf"(?P<stem>.*(?:{_THINGS}))(?P<mark>[1ai])")
_SECOND = {"1": "2", "a": "b", "i": "j"}
_ROLE_NAMES = {
    "weight": ("weight", "weights", "edgeweight", "strength", "combinedscore"),
    "time": ("timestamp", "datetime", "date", "time", "unixtime"),
    "relation": ("relation",),
}
_NODE_NAMES = ("id", "node", "nodeid", "vertex", "name", "nodename", "label", "nodes", "names")


def plain(name: str) -> str:
    """A column's name without case, spacing, punctuation or a unit in brackets."""
    return re.sub(r"(?<=.)[(\[][^()\[\]]*[)\]]\s*$|[\W_]", "", name).casefold() or name


def _by_plain(names: Sequence[str]) -> dict[str, str]:
    first: dict[str, str] = {}
    for name in names:
        first.setdefault(plain(name), name)
    return first


def _end_names(keys: Collection[str]) -> Iterator[tuple[str, str]]:
    """Names that the two ends might have, likeliest first."""
    for kind in ("", "id", "node", "nodeid", "name", "label"):
        yield from ((source + kind, target + kind) for source, target in _ENDS)
    for key in keys:
        if match := _FIRST_OF_TWO.fullmatch(key):
            yield key, match["stem"] + _SECOND[match["mark"]]
        elif not re.search("date|time|year|weight|port$", key):
            for source, target in _ENDS:
                if key.startswith(source):
                    yield key, target + key.removeprefix(source)
                elif key.endswith(source):
                    yield key, key.removesuffix(source) + target


def recognised(names: Sequence[str]) -> dict[str, str]:
    """The roles that columns claim by their names alone."""
    by_plain = _by_plain(names)
    roles = {}
    for source, target in _end_names(by_plain):
        if source in by_plain and target in by_plain:
            roles = {"source": by_plain[source], "target": by_plain[target]}
            break
    for role, usual in _ROLE_NAMES.items():
        if found := [by_plain[name] for name in usual if name in by_plain]:
            roles[role] = found[0]
    return roles


def named_roles(names: Sequence[str], asked: Asked) -> dict[str, str]:
    """The roles that are asked for or recognised. ``False`` or ``"none"`` leaves one out."""
    unwanted = {
        role
        for role in EXTRA_ROLES
        if asked.get(role) is False or (asked.get(role) == "none" and "none" not in names)
    }
    roles = {
        role: _named(column, names)
        for role, column in asked.items()
        if column is not None and role not in unwanted
    }
    if len(set(roles.values())) < len(roles):
        raise InputError(f"One column cannot play two roles: {roles}.")
    for role, name in recognised(names).items():
        if role not in roles and role not in unwanted and name not in roles.values():
            roles[role] = name
    return roles


def assign_roles(names: Sequence[str], asked: Asked, last: Collection[str] = ()) -> dict[str, str]:
    """The column for each role: as asked, else by its name, else the first free ones as ends.

    Columns in ``last``, such as row numbers, become ends only if no others are left.
    """
    roles = named_roles(names, asked)
    free = [name for name in names if name not in roles.values()]
    free.sort(key=lambda name: name in last or not name or name.startswith("Unnamed: "))
    for end in ("source", "target"):
        if end not in roles:
            if not free:
                raise InputError(
                    f"A link needs a source and a target column, but the columns are "
                    f"{shortened(list(names))}. Name them with --source and --target."
                )
            roles[end] = free.pop(0)
    return {role: roles[role] for role in ("source", "target", *EXTRA_ROLES) if role in roles}


def remembered(roles: Mapping[str, str]) -> dict[str, str]:
    """The names by which a later table may call the same columns.

    Numbers say nothing about another table, and in results source and target mean themselves.
    """
    ends = {plain(roles.get(end, "")) for end in ("source", "target")}
    return {
        role: name
        for role, name in roles.items()
        if not name.isdecimal() and (name != role if role in EXTRA_ROLES else ends != _OWN_ENDS)
    }


def as_before(names: Sequence[str], before: Mapping[str, str]) -> dict[str, str]:
    """The roles of the columns that are named as in an earlier table; both ends, or neither."""
    by_plain = _by_plain(names) if before else {}
    found = {
        role: name if name in names else by_plain[plain(name)]
        for role, name in before.items()
        if plain(name) in by_plain
    }
    if len({found[end] for end in _OWN_ENDS & found.keys()}) == 2:
        return found
    return {role: name for role, name in found.items() if role in EXTRA_ROLES}


def node_columns(names: Sequence[str]) -> list[str]:
    """The columns whose names suggest that they hold a node table's labels, likeliest first."""
    by_plain = _by_plain(names)
    return [by_plain[name] for name in _NODE_NAMES if name in by_plain]


def _named(column: Column, names: Sequence[str]) -> str:
    if column in names:
        return str(column)
    for name in names:
        if plain(name) == plain(str(column)):
            return name
    if str(column).isdecimal() and 1 <= int(column) <= len(names):
        return names[int(column) - 1]
    raise InputError(
        f"There is no column {column!r}; the columns are {shortened(list(names))}."
        f"{did_you_mean(column, names)}"
    )
