import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import linkwise as lw
from linkwise.io.checkpoints import checkpoints
from linkwise.predictor.ranking import Lister
from tests.graphs import random_rows

ROWS = random_rows(500, 3000, 0).select("source", "target")


@pytest.fixture(scope="module")
def model():
    return lw.fit(ROWS.cast(pl.String), "jaccard")


@pytest.fixture
def chunks(monkeypatch):
    """Counts the chunks that are ranked, and interrupts after ``chunks.limit`` of them."""
    ranked = Lister.ranked

    def counted(self, sources, k):
        if counted.count >= counted.limit:
            raise KeyboardInterrupt
        counted.count += 1
        return ranked(self, sources, k)

    counted.count, counted.limit = 0, 10**9
    monkeypatch.setattr(Lister, "ranked", counted)
    lw.set_threads(1)
    return counted


def interrupt(stream, path, chunks):
    chunks.count, chunks.limit = 0, 5
    with pytest.raises(KeyboardInterrupt):
        stream.write(path)
    chunks.count, chunks.limit = 0, 10**9


@pytest.mark.parametrize("ending", ["csv", "tsv", "json", "parquet", "graphml"])
def test_a_stream_writes_what_recommend_would(model, tmp_path, ending):
    whole, streamed = tmp_path / f"a.{ending}", tmp_path / f"b[1].{ending}"
    lw.write(links := model.recommend(3), whole, model.graph)
    totals = model.stream(3).write(streamed)
    assert streamed.read_bytes() == whole.read_bytes()
    assert totals == (links.height, pytest.approx(links["score"].sum()))
    assert sorted(tmp_path.iterdir()) == [whole, streamed]
    assert_frame_equal(pl.concat(model.stream(3)), links)


def test_an_empty_stream_is_a_valid_file(tmp_path):
    model = lw.fit([(1, 2)], "jaccard")
    for name in ("a.json", "a.csv", "a.parquet"):
        model.stream().write(tmp_path / name)
    assert json.loads((tmp_path / "a.json").read_text()) == []
    assert (tmp_path / "a.csv").read_text() == "source,target,rank,score\n"
    assert pl.read_parquet(tmp_path / "a.parquet").shape == (0, 4)


@pytest.mark.parametrize("name", ["links.parquet", "links/"])
def test_an_interrupted_run_resumes_from_its_sound_parts(model, tmp_path, chunks, capsys, name):
    path, stream = f"{tmp_path}/{name}", model.stream(3)
    interrupt(stream, path, chunks)
    assert [file.name[0] for file in tmp_path.iterdir()] == ["."]
    damaged = sorted(tmp_path.glob(".*/*/part-*"))[1]
    damaged.write_bytes(damaged.read_bytes()[:-9])
    stream.write(path)
    assert chunks.count == len(stream.parts()) - 4
    assert "Resuming: 4 of" in capsys.readouterr().err
    assert_frame_equal(pl.read_parquet(path), model.recommend(3))
    assert [file.name for file in tmp_path.iterdir()] == [name.strip("/")]


@pytest.mark.parametrize(
    ("rows", "method", "asked"),
    [
        (ROWS[1:], "jaccard", {}),
        (ROWS + 1, "jaccard", {}),
        (ROWS, "cosine", {}),
        (ROWS, "jaccard", {"k": 9}),
        (ROWS, "jaccard", {"exclude": [(0, 499)]}),
        (ROWS, "jaccard", {"among": range(300)}),
        (ROWS, "jaccard", {"explain": True}),
    ],
)
def test_parts_of_another_run_are_never_used(tmp_path, chunks, rows, method, asked):
    interrupt(lw.fit(ROWS, "jaccard").stream(), path := tmp_path / "links.parquet", chunks)
    stream = lw.fit(rows, method).stream(**asked)
    stream.write(path)
    assert chunks.count == len(stream.parts())
    assert_frame_equal(pl.read_parquet(path), pl.concat(stream))


def test_two_runs_cannot_write_one_file_at_once(model, tmp_path):
    path = tmp_path / "links.csv"
    with checkpoints(path, "key", ".arrow", True), pytest.raises(lw.InputError, match="Another"):
        model.stream().write(path)


def test_a_folder_is_replaced_only_if_it_holds_an_earlier_result(cli, file, tmp_path):
    edges, folder = file(ROWS.write_csv()), tmp_path / "links"
    predict = ("predict", edges, "-m", "jaccard", "-o")
    assert "--per-node" in cli(*predict, f"{folder}/").err
    assert cli(*predict, f"{folder}/", "--per-node", 3).status == 0
    assert cli(*predict, folder, "--for", 7).status == 0
    assert set(pl.read_parquet(folder)["source"]) == {7}
    part = next(folder.iterdir())
    assert "holds an input" in cli(*predict, folder, "--for", 7, "--exclude", part).err
    (folder / "notes.txt").write_text("mine")
    assert "other files" in cli(*predict, folder, "--for", 7).err
    assert len(list(folder.iterdir())) == 2
