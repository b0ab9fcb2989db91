"""The report, and the smaller views that a notebook shows."""

import contextlib
import functools
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import polars as pl
from markupsafe import Markup

from linkwise.errors import LinkwiseError, UnsupportedError
from linkwise.evaluation import wording
from linkwise.evaluation.result import Evaluation
from linkwise.io import PAGE_ENDINGS
from linkwise.io.writing import check_destination, replacing
from linkwise.predictor import Method
from linkwise.predictor.connections import connection
from linkwise.predictor.explaining import with_reasons
from linkwise.report import plots
from linkwise.report.drawing import MOST_PATHS, draw_pair
from linkwise.report.figures import svg
from linkwise.text import printable

if TYPE_CHECKING:
    from linkwise.predictor.explaining import Explanation

_LISTED, _DRAWN = 20, 6
_MEANINGS = {
    "ndcg": "How near the top of its node's list each test link is. 1 is perfect.",
    "recall": "The share of test links that are on their node's list.",
    "precision": "The share of a node's list that is right, among nodes with a test link.",
    "precision@n": "The share of the n likeliest pairs that are right, for n test links.",
    "lift": "How many times better precision@n is than guessing.",
    "average_precision": "The area under the precision-recall curve.",
    "auc": "The chance that a test link scores above a non-link. Guessing gets 0.5.",
    "mrr": "The mean of one over a test link's rank among non-links.",
    "hits": "The share of test links that rank this high among non-links.",
    "calibration_error": "How far off the probabilities of the n likeliest pairs are. 0 is best.",
    "seconds": "To fit and rank one split.",
}


def write_report(result: Evaluation, path: str | PathLike[str]) -> None:
    check_destination(path := Path(path).expanduser(), [], PAGE_ENDINGS)
    figures = {}
    for kind in plots.PLOTS:
        with contextlib.suppress(UnsupportedError):  # the page says why a plot is absent
            figures[kind] = Markup(svg(plots.plot(result, kind)))
    page = _template("report.html").render(
        **_leaderboard(result),
        figures=figures,
        predictions=_predictions(result),
        calibration=wording.calibration(result),
        protocol=result.describe(),
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def notebook_view(result: Evaluation) -> str:
    return _template("notebook.html").render(**_leaderboard(result))


def explanation_view(explanation: "Explanation") -> str:
    lines, drawing = repr(explanation).splitlines(), Markup(svg(explanation.plot()))
    return _template("explanation.html").render(lines=lines, drawing=drawing)


def _leaderboard(result: Evaluation) -> dict[str, Any]:
    table = result.table
    names = [name for name in table.columns[1:-1] if table[name].is_not_null().any()]
    names.sort(key=lambda name: name != result.metric)
    bounds = result.intervals.filter(pl.col("metric") == result.metric).drop_nulls()
    return {
        "result": result,
        "verdict": wording.verdict(result),
        "columns": {n: _MEANINGS.get(n) or _MEANINGS[n.partition("@")[0]] for n in names},
        "rows": table.rows(named=True),
        "bounds": {method: (low, high) for method, _, _, low, high in bounds.iter_rows()},
    }


def _predictions(result: Evaluation) -> dict[str, Any] | None:
    """The likeliest new links of the whole graph, by the best method that can list them."""
    for name in result.methods:
        if isinstance(result.runs[name][0].entrant.scorer, Method):
            try:
                model = result.fit(name)
                links = with_reasons(model.graph, model.scorer, model.top(_LISTED))
            except LinkwiseError:  # the whole graph may be past a limit that its splits met
                continue
            graph, drawings = result.graph, []
            shown = links.head(_DRAWN)
            for a, b, score in zip(*graph.index.locate_pairs(shown), shown["score"], strict=True):
                between = connection(graph, int(a), int(b), MOST_PATHS)
                drawings.append(
                    Markup(svg(draw_pair(graph, int(a), int(b), between, _number(score))))
                )
            outlook = model.outlook(links)
            return {"method": name, "rows": links.rows(), "drawings": drawings, "outlook": outlook}
    return None


def _number(value: float | None, coarse: bool = False) -> str:
    if value is None:
        return ""
    size = abs(value)
    if size and not 0.001 <= size < 1e9:
        return f"{value:.1e}"
    return f"{value:,.{0 if size >= 100 else 1 if size >= 10 or coarse else 3}f}"


@functools.cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
    )
    environment.filters["number"] = _number
    return environment.get_template(name)
