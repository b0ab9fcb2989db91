import os
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk

import linkwise as lw
from linkwise.evaluation.defaults import default_methods
from linkwise.evaluation.protocol import Protocol
from linkwise.predictor import Scorer
from tests.graphs import open_pairs, pairs, planted, random_rows

BLOCKS = planted(4, 15)
KINDS = [{}, {"directed": True}, {"bipartite": True}]


def row(result, method=None):
    return result.table.row(by_predicate=pl.col("method") == (method or result.winner), named=True)


def test_six_candidates():
    result = lw.evaluate(pairs("a-b b-c c-d d-e"), "common-neighbors", test=pairs("a-c a-e"))
    assert len(result.arrays()[0]) == 6
    assert row(result)["auc"] == 0.5
    assert row(result)["average_precision"] == pytest.approx(1 / 3)


def test_a_constant_score_is_worth_nothing():
    result = lw.evaluate(BLOCKS, {"constant": lambda graph, asked: [1] * len(asked)})
    assert (row(result)["auc"], row(result)["lift"]) == pytest.approx((0.5, 1))


@pytest.mark.parametrize("kind", KINDS)
def test_the_table_agrees_with_scikit_learn(kind):
    graph = lw.Graph(random_rows(30, 160, 0), **kind)
    result = lw.evaluate(graph, "preferential-attachment", repeats=1, k=5)
    ours, scored = row(result), result.scored()
    assert ours["auc"] == pytest.approx(sk.roc_auc_score(*result.arrays()))
    assert ours["average_precision"] == pytest.approx(sk.average_precision_score(*result.arrays()))
    assert ours["lift"] == pytest.approx(ours["precision@n"] / scored["label"].mean())
    if not kind:
        scored = pl.concat([scored, scored.with_columns(source="target", target="source")])
    lists = [rows for rows in scored.partition_by("source") if rows["label"].sum()]
    gains = [sk.ndcg_score([rows["label"]], [rows["score"]], k=5) for rows in lists]
    assert ours["ndcg@5"] == pytest.approx(np.mean(gains))


def test_recall_is_that_of_the_lists_that_users_get():
    result = lw.evaluate(BLOCKS, "random", repeats=1)
    split = result.trials[0].split
    model, test = lw.fit(split.train, "random"), set(map(frozenset, split.frame().rows()))
    hits = [frozenset(pair) in test for pair in model.recommend(10)[:, :2].rows()]
    assert row(result)["recall@10"] == pytest.approx(sum(hits) / (2 * len(test)))
    best = [frozenset(pair) in test for pair in model.top(len(test))[:, :2].rows()]
    assert row(result)["precision@n"] == pytest.approx(np.mean(best))


def test_training_never_sees_the_test_links():
    train, tests = BLOCKS[10:], (BLOCKS[:2], BLOCKS[2:10])
    methods = default_methods(lw.Graph(train), Protocol())[:2]
    results = [lw.evaluate(train, methods, test=test) for test in tests]
    for name in methods:
        first, second = (r.scored(name).drop("label").sort("source", "target") for r in results)
        assert first.equals(second)


@pytest.mark.parametrize("kind", KINDS)
def test_training_does_not_know_the_nodes_of_the_future(kind):
    rows = random_rows(20, 150, 0).with_columns(pl.col("source", "target") * 2)
    future = pl.DataFrame(
        {"source": [1, 3], "target": [3, 4], "weight": 1.0, "time": [48, 49]}, rows.schema
    )
    graphs = (lw.Graph(table, **kind) for table in (rows, pl.concat([rows, future])))
    first, second = (lw.evaluate(graph, "random", cut=30).scored() for graph in graphs)
    assert first.equals(second)


def test_a_hidden_link_is_not_in_the_graph_that_scores_it():
    cycle = [(i, (i + 1) % 5) for i in range(5)]
    seen = []

    def distance(graph, asked):
        network = nx.from_scipy_sparse_array(graph.adjacency().to_scipy())
        seen.append({pair: nx.shortest_path_length(network, *pair) for pair in asked})
        return [-seen[-1][pair] for pair in asked]

    lw.evaluate(cycle, distance, split="k-fold", folds=5, negatives="uniform", lists=False)
    assert [call[0, 1] for call in seen if (0, 1) in call] == [4]


def test_a_real_lead_is_told_from_luck():
    result = lw.evaluate(BLOCKS, ["random", "jaccard", "sorensen"], repeats=8)
    assert result.methods == ["jaccard", "sorensen", "random"]
    assert result.comparison["real"].to_list() == [False, True]
    assert "over sorensen could be luck" in result.summary()
    assert "lead is real" in lw.evaluate(BLOCKS, ["random", "jaccard"], repeats=1).summary()
    intervals = result.intervals
    assert (intervals["low"] <= intervals["mean"]).all()
    assert (intervals["mean"] < intervals["high"]).all()
    assert result.by_split.height == 24


def test_equal_methods_are_seldom_told_apart():
    methods = [[lw.Random(seed=2 * seed), lw.Random(seed=2 * seed + 1)] for seed in range(40)]
    results = (lw.evaluate(BLOCKS, pair, seed=seed) for seed, pair in enumerate(methods))
    assert sum(result.comparison["real"][0] for result in results) <= 5


def test_the_list_decides_even_when_negatives_are_sampled():
    links = {*BLOCKS}

    def sharp(graph, asked):
        return [pair in links and sum(pair) % 2 for pair in asked]

    def blunt(graph, asked):
        return [0.5 if pair in links else float(sum(pair) % 5 == 0) for pair in asked]

    result = lw.evaluate(BLOCKS, [blunt, sharp], negatives="uniform", per_link=20)
    assert result.winner == "sharp"
    assert row(result, "blunt")["auc"] > row(result, "sharp")["auc"]
    by_auc = lw.evaluate(BLOCKS, [blunt, sharp], negatives="uniform", per_link=20, rank_by="auc")
    assert by_auc.winner == "blunt"
    assert "sampled non-links" in by_auc.summary()


def test_a_failure_costs_only_its_row():
    methods = {
        "crash": lambda graph, asked: 1 / 0,
        "short": lambda graph, asked: [1],
        "nan": lambda graph, asked: [np.nan] * len(asked),
        "refusal": "jaccard",
        "fine": "preferential-attachment",
    }
    result = lw.evaluate(lw.Graph(BLOCKS, bipartite=True), methods)
    assert result.table["method"].to_list() == ["fine", "crash", "short", "nan", "refusal"]
    assert result.table["auc"].null_count() == 4
    causes = ["ZeroDivisionError", "shape (1,)", "must be finite", "bipartite"]
    assert all(map(str.__contains__, result.table["note"][1:], causes))


def test_a_search_never_sees_the_test_links():
    seen = []

    class Signed(lw.Method):
        name = "signed"
        good: bool = lw.predictor.option(default=False, help="")

        def scorer(self, graph, state):
            seen.append(graph)
            return (lw.Jaccard() if self.good else lw.Random()).scorer(graph, state)

    result = lw.evaluate(BLOCKS, Signed, search={"signed": {"good": [False, True]}}, repeats=1)
    train, test = result.trials[0].split.train, result.trials[0].split.test
    assert row(result)["note"] == "chose good=True"
    assert [graph.n_edges < train.n_edges for graph in seen] == [True, True, False]
    assert not any(graph.adjacency().contains(test.source, test.target).any() for graph in seen)
    assert result.fit().method.good


@pytest.mark.parametrize("negatives", ["all", "uniform"])
def test_a_users_function_is_asked_once_and_in_an_order_that_tells_nothing(negatives):
    calls = []

    def by_place(graph, asked):
        calls.append(asked)
        return range(len(asked))

    split = lw.evaluate(BLOCKS, by_place, negatives=negatives, repeats=1).trials[0].split
    assert calls == [[(u, v) for u, v in open_pairs(split.train) if u < v]]


def test_a_users_object_starts_afresh_on_each_split():
    class Memory:
        def __init__(self):
            self.links = set()

        def fit(self, graph):
            self.links |= set(graph.index.frame(graph.links.source, graph.links.target).rows())

        def score(self, asked):
            return (pair in self.links for pair in asked)

    result = lw.evaluate(BLOCKS, {"class": Memory, "object": Memory()})
    assert result.table["auc"].to_list() == [0.5, 0.5]


def test_calibration_is_that_of_the_best_pairs():
    class Halves(Scorer):
        def pairs(self, sources, targets):
            return np.where(sources // 15 == targets // 15, 0.9, 0.0)

    class Sure(lw.Method):
        name, tags = "sure", frozenset({"probabilities"})

        def scorer(self, graph, state):
            return Halves()

    result = lw.evaluate(BLOCKS, [Sure(), "jaccard"])
    sure = row(result, "sure")
    assert sure["calibration_error"] == pytest.approx(0.9 - sure["precision@n"])
    assert row(result, "jaccard")["calibration_error"] is None
    assert len(result.plot("calibration").legends[0].get_texts()) == 1


def test_a_method_is_told_the_share_that_the_protocol_hides():
    told = []

    class Listening(lw.Random):
        missing: float = lw.predictor.option(default=0.1, help="")

        def learn(self, graph):
            told.append(self.missing)
            return {}

    methods = [Listening(), Listening(missing=0.5)]
    lw.evaluate(BLOCKS, methods, test_share=0.3, repeats=1).fit("random")
    lw.evaluate(BLOCKS[9:], methods[0], test=BLOCKS[:9])
    assert told == [0.3, 0.5, 0.1, 0.1]


def test_relations_are_asked_one_by_one():
    rows = [(u, v, "even" if (u + v) % 2 == 0 else "odd") for u, v in map(sorted, BLOCKS)]
    graph = lw.Graph(rows, relation=3)
    result = lw.evaluate(
        graph,
        {"knows": lambda graph, asked: [cell in rows for cell in asked], "blind": "jaccard"},
        split="pairs",
    )
    assert row(result, "knows")["auc"] == 1
    assert 0.7 < row(result, "blind")["auc"] < 1
    assert result.scored().columns == ["source", "target", "relation", "label", "score"]


def test_own_test_links_are_cleaned_and_counted(file):
    train = file("source,target\n1,2\n2,3\n3,4\n4,5\n", "train.csv")
    test = file("source,target\n3,1\n1,3\n2,1\n5,5\n5,9\n", "test.csv")
    negatives = file("source,target\n1,5\n2,3\n1,3\n2,4\n", "negatives.csv")
    result = lw.evaluate(train, "jaccard", test=test, negatives=negatives)
    assert result.scored()[:, :3].rows() == [(1, 3, 1), (5, 9, 1), (1, 5, 0), (2, 4, 0)]
    facts = result.describe()
    assert "training links: 1. Left out as repeats or loops: 2. Nodes added" in facts["Split"]
    assert "outside the test: 2" in facts["Negatives"]


def test_nodes_that_only_the_test_names_get_empty_attributes():
    nodes = pl.DataFrame({"id": ["b", "c", "d"], "age": [1, 2, 3]})
    graph = lw.Graph(pairs("b-c c-d"), nodes=nodes, features=np.eye(3))
    train = lw.evaluate(graph, "jaccard", test=pairs("a-c")).trials[0].split.train
    assert train.attributes["age"].to_list() == [None, 1, 2, 3]
    assert train.features.tolist() == [[0, 0, 0], *np.eye(3).tolist()]


def test_negatives_for_each_link_give_each_its_own_rank():
    test, rivals = [(2, 4), (0, 2)], np.array([[(0, 3), (0, 4)], [(1, 3), (0, 4)]])
    result = lw.evaluate(
        list(nx.path_graph(5).edges), "common-neighbors", test=test, negatives=rivals
    )
    assert result.metric == "mrr"
    assert row(result)["mrr"] == pytest.approx((1 + 1 / 1.5) / 2)


def test_breakdowns_add_up_to_the_table():
    result = lw.evaluate([*BLOCKS, (0, 99), (70, 71)], "jaccard", split="k-fold", folds=2)
    for table in result.by_degree, result.by_distance:
        assert table["links"].sum() == len(BLOCKS) + 2
        found = np.average(table["recall@10"], weights=table["links"])
        assert found == pytest.approx(row(result)["recall@10"], abs=0.002)
    assert result.by_distance["distance"][[0, -1]].to_list() == ["2", "no path"]
    assert result.by_degree["degree"][:3].to_list() == ["0", "1", "2-3"]


def test_the_same_seed_gives_the_same_table():
    def table(threads, seed):
        lw.set_threads(threads)
        result = lw.evaluate(BLOCKS, "jaccard,random", negatives="hard", per_link=4, seed=seed)
        return result.table.drop("seconds")

    assert table(1, 3).equals(table(2, 3))
    assert not table(1, 3).equals(table(1, 4))


@pytest.mark.parametrize("kind", KINDS)
def test_the_default_methods_serve_the_graph(kind):
    graph = lw.Graph(random_rows(25, 140, 0), **kind)
    names = default_methods(graph, Protocol())
    assert len(names) >= 4
    for name in names:
        lw.families.registry.create(name, {}).check(graph)


TIMED = lw.Graph(random_rows(20, 80, 0))


@pytest.mark.parametrize(
    ("graph", "settings", "words"),
    [
        (BLOCKS, {"split": "temporal"}, "needs times"),
        (TIMED, {"cut": -1}, "No link comes before the cut at -1. The times run from"),
        (TIMED, {"cut": 99}, "No link comes at or after"),
        (TIMED, {"cut": "soon"}, "neither a number nor a date"),
        (TIMED, {"split": "core", "k_test": 50}, "test set is empty"),
        (TIMED, {"split": "random", "cut": 3}, "takes no cut"),
        (BLOCKS, {"test": []}, "test set is empty"),
        (BLOCKS, {"test": BLOCKS[:3]}, "test set is empty.*training links: 3"),
        (BLOCKS, {"test": pairs("x-y")}, "named alike"),
        (BLOCKS, {"test_share": 10}, "above 0 and below 1"),
        (BLOCKS, {"test_share": 0.9999}, "No link is left"),
        (BLOCKS, {"repeats": 0}, "at least 1"),
        (BLOCKS, {"split": "temporl"}, "Did you mean 'temporal'"),
        (BLOCKS, {"negatives": "unifrom"}, "Did you mean 'uniform'"),
        (BLOCKS, {"repeat": 2}, "Did you mean 'repeats'"),
        (BLOCKS, {"rank_by": "recal"}, "Did you mean 'recall@10'"),
        (BLOCKS, {"options": {"cosine": {"weighted": True}}}, "not among the methods"),
        (BLOCKS, {"search": {"jaccard": {"weighted": [3]}}}, "true or false"),
        (pairs("a-b b-c c-a"), {}, "Every pair is a link"),
    ],
)
def test_one_clear_message(graph, settings, words):
    with pytest.raises(lw.LinkwiseError, match=words):
        lw.evaluate(graph, "jaccard", **settings)


def test_a_fitted_model_is_refused():
    with pytest.raises(lw.OptionError, match="has seen the test links"):
        lw.evaluate(BLOCKS, [lw.fit(BLOCKS, "jaccard")])


@pytest.mark.skipif("LINKWISE_DATA" not in os.environ, reason="needs the benchmark networks")
def test_the_published_mrr_on_citeseer():
    folder = Path(os.environ["LINKWISE_DATA"]) / "heart-citeseer"
    with np.load(folder / "hard_test.npz") as file:
        given = {"test": folder / "test_pos.txt", "negatives": file["pairs"], "lists": False}
    result = lw.evaluate(folder / "train_pos.txt", "resource-allocation", **given)
    assert round(100 * row(result)["mrr"], 2) == 10.84


@pytest.mark.parametrize("metric", ["average_precision", "auc"])
def test_on_one_split_luck_is_seldom_called_a_real_lead(metric):
    graph, real = lw.Graph(planted()), 0
    for seed in range(60):
        guesses = {"one": lw.Random(seed=2 * seed), "other": lw.Random(seed=2 * seed + 1)}
        result = lw.evaluate(
            graph, guesses, repeats=1, negatives="uniform", lists=False, rank_by=metric, seed=seed
        )
        real += result.comparison["real"][0]
    assert real <= 7
