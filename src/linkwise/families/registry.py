"""The table of methods. A method is registered by existing.

``families/<family>/<name>.py`` holds the method ``<name>``, with hyphens for underscores, so one
can be found without importing the others.
"""

import functools
import importlib
import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from linkwise.errors import OptionError, did_you_mean
from linkwise.predictor import Method
from linkwise.predictor.options import Option, options_of

_ROOT = Path(__file__).parent


@functools.cache
def families() -> dict[str, str]:
    """The family of each method, by its name."""
    found = {
        module.name.replace("_", "-"): family.name
        for family in pkgutil.iter_modules([str(_ROOT)])
        if family.ispkg
        for module in pkgutil.iter_modules([str(_ROOT / family.name)])
        if not module.name.startswith("_")
    }
    return dict(sorted(found.items(), key=lambda item: (item[0] != "auto", item[1], item[0])))


def method_class(name: str) -> type[Method]:
    plain = str(name).lower().replace("_", "-").replace("neighbours", "neighbors")
    if plain not in families():
        raise OptionError(
            f"There is no method {name!r}.{did_you_mean(name, families())} "
            "'linkwise methods' lists them."
        )
    module = f"{__package__}.{families()[plain]}.{plain.replace('-', '_')}"
    classes = (v for v in vars(importlib.import_module(module)).values() if isinstance(v, type))
    return next(
        cls for cls in classes if issubclass(cls, Method) and vars(cls).get("name") == plain
    )


def create(name: str, options: Mapping[str, Any], *, from_text: bool = False) -> Method:
    """A method with its options. ``from_text`` reads values as typed on a command line."""
    cls = method_class(name)
    chosen = {}
    for key, value in options.items():
        spec = _option(cls, key)
        chosen[spec.name] = spec.parsed(value) if from_text else value
    return cls(**chosen)


def _option(cls: type[Method], name: str) -> Option:
    known = options_of(cls)
    if name.replace("-", "_") not in known:
        raise OptionError(
            f"{cls.name} has no option {name!r}.{did_you_mean(name, known)} "
            f"Its options are: {', '.join(known)}."
        )
    return known[name.replace("-", "_")]
