"""Packed files, standard input and the stated limits."""

import bz2
import gzip
import io
import lzma
import sys
import tarfile
import zipfile

import polars as pl
import pytest
import xlsxwriter

import linkwise as lw
from linkwise.io import source
from tests.io.contents import links

TEXT = b"a,b\nb,c\n"


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def tarred(content):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:bz2") as archive:
        for name in ("net/README.net", "net/meta.net", "net/out.net", "net/ent.net.name"):
            member = tarfile.TarInfo(name)
            member.size = len(content) if "out" in name else 0
            archive.addfile(member, io.BytesIO(content))
    return out.getvalue()


PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lambda content: lzma.compress(content, preset=0),
    "zip": lambda content: zipped({"readme.html": "", "__MACOSX/._e": "", "d/e.csv": content}),
    "tar.bz2": tarred,
}


@pytest.mark.parametrize("kind", PACKERS)
def test_packed_files_are_known_by_their_content(file, kind):
    packed = PACKERS[kind](TEXT)
    assert links(lw.read(file(packed, "download"))) == "a-b b-c"
    with pytest.raises(lw.InputError, match="cut short"):
        lw.read(file(packed[:-12]))


def test_the_inner_name_gives_the_format(file):
    assert links(lw.read(file(gzip.compress(b"a pp b\n"), "G.SIF.GZ"))) == "a-b"


def test_choosing_in_an_archive(file):
    path = file(zipped({"edges.csv": TEXT, "nodes.csv": "id\nz\n"}), "data.zip")
    assert lw.read(path, nodes=path).labels == ["a", "b", "c", "z"]
    path = file(zipped({"one.csv": TEXT, "two.csv": "x,y\n"}), "data.zip")
    assert links(lw.read(path, sheet="two.csv")) == "x-y"
    with pytest.raises(lw.InputError, match=r"one.csv.*two.csv.*--part"):
        lw.read(path)


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(TEXT))))
    assert links(lw.read("-")) == "a-b b-c"


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(lw.InputError, match="There is no file"):
        lw.read(tmp_path / "none.csv")
    with pytest.raises(lw.InputError, match="Cannot read"):
        lw.read(tmp_path)


@pytest.mark.parametrize("kind", PACKERS)
def test_limit_on_unpacking(file, monkeypatch, kind):
    monkeypatch.setattr(source, "FREE_BYTES", 1 << 16)
    with pytest.raises(lw.InputError, match="the limit"):
        lw.read(file(PACKERS[kind](b"\n" * (1 << 18))))


def test_limit_on_parquet(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "FREE_BYTES", 1 << 16)
    pl.select(a=pl.repeat(1, 10**6), b=2).write_parquet(path := tmp_path / "same.parquet")
    with pytest.raises(lw.InputError, match="the limit"):
        lw.read(path)


def test_limit_on_a_sheets_extent(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["a", "b"])
        sheet.write("XFD1048576", "stray")
    with pytest.raises(lw.InputError, match="1,048,576 rows and 16,384 columns"):
        lw.read(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("*Vertices 2000000000\n*Edges\n1 2\n", "line 1.*2,000,000,000 nodes"),
        ("%%MatrixMarket matrix coordinate pattern general\n99999999 99999999 1\n1 2\n", "limit"),
        ("%%MatrixMarket matrix array real general\n99999 99999\n1\n", "cut short"),
        ('<!DOCTYPE g [<!ENTITY a "b">]><graphml>&a;</graphml>', "entities"),
        ("<gexf>" + "<a>" * 200, "nesting"),
        ("graph [" + " a [" * 200, "nesting"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(TEXT)))), "3 times over"),
    ],
    # Compressed bytes hold the time, and every worker must collect the same ids.
    ids=["pajek", "sparse-matrix", "dense-matrix", "entities", "xml-depth", "gml-depth", "gzip"],
)
def test_other_limits(file, content, message):
    with pytest.raises(lw.InputError, match=message):
        lw.read(file(content))
