"""A method's options: typed, documented dataclass fields, checked and parsed in one place."""

import contextlib
import dataclasses
import math
import numbers
import operator
import types
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

import numpy as np

from linkwise.errors import OptionError

_BOUNDS = {
    "above": operator.gt,
    "at_least": operator.ge,
    "below": operator.lt,
    "at_most": operator.le,
}
_WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
_SPELLED = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def option(*, default: Any, help: str, **bounds: float) -> Any:
    """A field of a method. ``bounds`` are any of above, at_least, below and at_most."""
    return dataclasses.field(default=default, metadata={"help": help, "bounds": bounds})


class Option(NamedTuple):
    name: str
    kinds: tuple[Any, ...]
    """The types that it takes, and the literal values, ``None`` among them."""
    default: Any
    help: str
    bounds: dict[str, float]

    def takes(self) -> str:
        """The values that it takes, in words."""
        limits = " and ".join(f"{k.replace('_', ' ')} {v:g}" for k, v in self.bounds.items())
        words = []
        for kind in self.kinds:
            word = _WORDS.get(kind) or getattr(kind, "__name__", str(kind).lower())
            words.append(f"{word} {limits}" if limits and kind in (int, float) else word)
        return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))

    def checked(self, value: Any) -> Any:
        """``value`` as a plain Python value, if the option takes it."""
        value = value.item() if isinstance(value, np.generic) else value
        for kind in self.kinds:
            if kind in (int, float):
                wanted = numbers.Integral if kind is int else numbers.Real
                if (
                    isinstance(value, wanted)
                    and not isinstance(value, bool)
                    and self._within(value)
                ):
                    return kind(value)
            elif isinstance(value, kind) if isinstance(kind, type) else value == kind:
                return value
        raise OptionError(f"The option {self.name} takes {self.takes()}, not {value!r}.")

    def parsed(self, text: str) -> Any:
        """The value that ``text`` spells on a command line."""
        if None in self.kinds and text.lower() == "none":
            return None
        if bool in self.kinds and text.lower() in _SPELLED:
            return _SPELLED[text.lower()]
        if tuple in self.kinds and text not in self.kinds:
            return tuple(text.split(","))
        for kind in (int, float):
            if kind in self.kinds:
                with contextlib.suppress(ValueError):
                    return kind(text)
        return text

    def _within(self, value: Any) -> bool:
        finite = isinstance(value, int) or math.isfinite(value)
        return finite and all(_BOUNDS[name](value, bound) for name, bound in self.bounds.items())


def options_of(cls: Any) -> dict[str, Option]:
    hints = get_type_hints(cls)
    return {
        field.name: Option(field.name, _kinds(hints[field.name]), field.default, **field.metadata)
        for field in dataclasses.fields(cls)
    }


def _kinds(hint: Any) -> tuple[Any, ...]:
    if get_origin(hint) in (Union, types.UnionType):
        return tuple(kind for part in get_args(hint) for kind in _kinds(part))
    if get_origin(hint) is Literal:
        return get_args(hint)
    return (None if hint is type(None) else get_origin(hint) or hint,)
