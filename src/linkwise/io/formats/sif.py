"""Cytoscape's simple interaction format: a source, a relation and any targets, or a lone node."""

import numpy as np
import polars as pl

from linkwise.graph.edge_table import Network
from linkwise.graph.labels import Labels, tidy
from linkwise.graph.values import first_row
from linkwise.io.cells import as_labels
from linkwise.io.formats._listing import Parsed
from linkwise.io.source import Source


def read(source: Source) -> Parsed:
    text = source.text()
    # One tab anywhere makes tabs the only separator, so that names may hold spaces.
    cell = r"[^\t]*[^\t ][^\t]*" if b"\t" in text else r"[^ ]+"
    cells = pl.col("text").str.extract_all(cell).list.eval(tidy(pl.element()))
    rows = source.lines().select("line", cells=cells)
    sizes = rows["cells"].list.len()
    if (row := first_row(sizes == 2)) is not None:
        raise source.error("expected a source, a relation and a target.", rows["line"][row])
    source.skip(int((sizes == 0).sum()), "empty row", say=False)
    field = pl.col("cells").list
    links = rows.filter(sizes > 2).select(
        "line", source=field.get(0), relation=field.get(1), target=field.slice(2)
    )
    links = links.explode("target")
    alone = rows.filter(sizes == 1).select(field.get(0)).to_series()
    labels, (sources, targets, _) = Labels.factorize(
        as_labels(links["source"], links["target"], alone)
    )
    network = Network(labels.series, sources, targets, values={"relation": links["relation"]})
    return network, np.asarray(links["line"])
