"""Methods as options of other methods, written as text: ``katz:beta=0.005:weighted=true``."""

import dataclasses
from typing import Any

from linkwise.errors import OptionError
from linkwise.families import registry
from linkwise.predictor import Method, State


def method_of(spec: str, seed: int) -> Method:
    name, *settings = (part.strip() for part in spec.split(":"))
    options = {"seed": str(seed)}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals:
            raise OptionError(f"Write a method's options as in katz:beta=0.005, not {spec!r}.")
        options[key] = value
    return registry.create(name, options, from_text=True)


def spec_of(method: Any) -> Any:
    """A method as text. Anything else is left as it is."""
    if not isinstance(method, Method):
        return method
    values = ((field, getattr(method, field.name)) for field in dataclasses.fields(method))
    changed = [f"{field.name}={value}" for field, value in values if value != field.default]
    spec = ":".join([method.name, *changed])
    try:
        if method_of(spec, 0) == method:
            return spec
    except OptionError:
        pass
    raise OptionError(f"{method.name} with these options cannot be part of another method.")


def nested(prefix: str, state: State) -> State:
    """A state, renamed to sit inside another."""
    return {f"{prefix}_{name}": array for name, array in state.items()}


def inner(prefix: str, state: State) -> State:
    """What :func:`nested` put in."""
    start = f"{prefix}_"
    return {name.removeprefix(start): a for name, a in state.items() if name.startswith(start)}
