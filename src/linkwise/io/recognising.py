"""Which format a file is in."""

import re

from linkwise.errors import OptionError, did_you_mean
from linkwise.io.source import Source

FORMATS = ("table", "matrix", "konect", "pajek", "gml", "graphml", "gexf", "mtx", "sif")
KONECT_HEAD = rb"%\s*(sym|asym|bip)[ \t]+([\w-]+)[ \t]*\n"

_HEAD = 1 << 16
_OPENINGS = {
    "graphml": rb"\s*(<[?!](?s:.)*?)?<(\w+:)?graphml[\s>]",
    "gexf": rb"\s*(<[?!](?s:.)*?)?<(\w+:)?gexf[\s>]",
    "mtx": rb"(?i:%+\s*MatrixMarket)",
    "konect": KONECT_HEAD,
    "pajek": rb"(?:\s*+[%#].*+)*+\s*\*(?i:vertices|network|partition|vector)\b",
    "gml": rb"(?:\s*+(?:#|Creator|Version).*+)*+\s*graph\s*\[",
    "XML or HTML": rb"\s*<(\?xml|!DOCTYPE|!doctype|html)",
    "JSON": rb'\s*(\[\s*[\[{]|\{\s*"[^"\n]*"\s*:)',
    "DOT": rb"\s*(strict\s+)?(di)?graph\b[^\n{]*\{",
    "GDF": rb"nodedef>",
    "UCINET DL": rb"(?i:dl[\s,]+n\w*\s*=)",
}
_SIGNATURES = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file",
    b"%PDF-": "PDF",
    b"\x93NUMPY": "a NumPy file",
    b"\x28\xb5\x2f\xfd": "packed with Zstandard",
    b"7z\xbc\xaf": "packed with 7-Zip",
}
_SUFFIXES = {f".{name}": name for name in ("gml", "graphml", "gexf", "mtx", "sif")}


def find_format(source: Source) -> str | None:
    """The format, by what the file holds and else by its name; ``None`` for a table or matrix."""
    if (given := source.options.format) is not None:
        if given not in FORMATS:
            hint = did_you_mean(given, FORMATS)
            raise OptionError(f"The format is one of {', '.join(FORMATS)}, not {given!r}.{hint}")
        return given
    if source.container in ("xlsx", "parquet"):
        return None
    found = next((kind for k, kind in _SIGNATURES.items() if source.data.startswith(k)), None)
    found = found or {"ods": "an OpenDocument file", "model": "a model"}.get(source.container or "")
    if not found and source.suffix in (".graphml", ".gexf"):
        return _SUFFIXES[source.suffix]
    if not found:
        head = source.text()[:_HEAD]
        found = next((kind for kind, start in _OPENINGS.items() if re.match(start, head)), None)
    if found and found not in FORMATS:
        raise source.error(f"it is {found}, which is not read here. Save it as CSV or GraphML.")
    return found or _SUFFIXES.get(source.suffix)
