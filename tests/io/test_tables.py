import codecs
import csv
import datetime as dt
import io
import itertools

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

import linkwise as lw
from linkwise.io import splitting
from linkwise.io.reading import read_described
from linkwise.io.source import FileOptions, Source
from tests.io.contents import links, rows

TRIANGLE = "a-b a-c b-c"
CLEAN = """source,target,weight,date
Ann,"Lee, Bo",1.5,2024-01-13
"Lee, Bo",Zoë,1234.5,2024-02-01
Zoë,Di Vine,3,2023-12-05
"""
CLEAN_ROWS = [
    ("Ann", "Lee, Bo", 1.5, dt.date(2024, 1, 13)),
    ("Di Vine", "Zoë", 3.0, dt.date(2023, 12, 5)),
    ("Lee, Bo", "Zoë", 1234.5, dt.date(2024, 2, 1)),
]
REFERRALS = "customer,product,referrer\nAl,tea,Bo\nBo,tea,Cy\nCy,tea,Al\n"
CELLS = list(csv.reader(io.StringIO(CLEAN)))


def saved(cells=CELLS, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows(cells)
    return out.getvalue()


def with_column(at, *values):
    cells = [row.copy() for row in CELLS]
    for row, value in zip(cells[1:], values, strict=True):
        row[at] = value
    return saved(cells, delimiter=";")


WAYS = {
    **{f"separator {mark!r}": saved(delimiter=mark) for mark in ";\t| "},
    **{f"line end {end!r}": saved(lineterminator=end) for end in ("\r\n", "\r", "\n\n")},
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-32", "cp1252")},
    "utf-16-be": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "no last line end": CLEAN.strip(),
    "padded": CLEAN.replace("Ann,", " Ann , ").replace(",1.5", " , 1.5"),
    "decomposed accent": CLEAN.replace("ë", "e\u0308", 1),
    "no-break space": CLEAN.replace("Di Vine", "Di\xa0Vine"),
    "title": "Friends in 2024,,,\n,,,\n" + CLEAN,
    "title without separators": "Friends, by year\nExported: today\n" + CLEAN,
    "two header rows": "Who,,What,\n" + CLEAN,
    "remarks": "# made by hand\n" + CLEAN.replace("Zoë,Di", "# Ann,Zoë,1,2024-01-01\nZoë,Di"),
    "commented header": "# " + CLEAN,
    "marked header": "#" + CLEAN,
    "sep line": "sep=;\n" + saved(delimiter=";"),
    "fence": f"```csv\n{CLEAN}```\n",
    "markdown": "\n".join(
        "| " + " | ".join(row) + " |" for row in [CELLS[0], ["---"] * 4, *CELLS[1:]]
    ),
    "header case": CLEAN.replace("source,target,weight", "SOURCE , Target,Weight (kg)"),
    "column order": saved([row[::-1] for row in CELLS]),
    "extra columns": saved([["x" * at, *row, ""] for at, row in enumerate(CELLS)]),
    "bare separators": CLEAN + ",,,\n,,,\n",
    "units": saved([CELLS[0], ["", "", "kg", ""], *CELLS[1:]]),
    "totals": CLEAN + "Total,,1239,\n",
    "header again": saved([*CELLS[:2], CELLS[0], *CELLS[2:]]),
    "R row names": '"source" "target" "weight" "date"\n'
    + saved(
        [[n, *row] for n, row in enumerate(CELLS[1:], 1)], delimiter=" ", quoting=csv.QUOTE_ALL
    ),
    "decimal commas": with_column(2, "1,5", "1234,5", "3"),
    "grouped by points": with_column(2, "1,5", "1.234,5", "3"),
    "grouped by commas": with_column(2, "1.5", "1,234.5", "3"),
    "grouped by spaces": with_column(2, "1,5", "1\u202f234,5", "3"),
    "day first": with_column(3, "13/01/2024", "01/02/2024", "05/12/2023"),
    "month first": with_column(3, "1/13/24", "2/1/24", "12/5/23"),
    "month names": with_column(3, "13 Jan 2024", "February 1st, 2024", "05-Dec-23"),
    "digits only": with_column(3, "20240113", "20240201", "20231205"),
    "spreadsheet days": with_column(3, "45304", "45323", "45265"),
}


@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_saving_gives_the_same_graph(file, way):
    assert rows(lw.read(file(WAYS[way]))) == CLEAN_ROWS


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("e.txt", "C# Java\nGo F#\nGo Rust\nJava Go\n", "C#-Java F#-Go Go-Java Go-Rust"),
        ("e.csv", "source,target\n#python,#java\n#java,#go\n", "#go-#java #java-#python"),
        ("e.csv", "#python,#java\n#java,#go\n", "#go-#java #java-#python"),
        ("e.tsv", "New York\tOslo\nOslo\tSan Jose\n", "New York-Oslo Oslo-San Jose"),
        ("e.csv", "\ufeffa,b\r\nb,c\r\nc,a\r\n", TRIANGLE),
        ("e.csv", "\ufeffSource,Target\r\na,b\r\nb,c\r\nc,a\r\n", TRIANGLE),
        ("e.csv", "NA,null\nnull,nan\n007,7\n", "007-7 NA-null nan-null"),
        ("e.txt", "0 5\n5 1000000\n", "0-5 5-1000000"),
        ("e.txt", "  1   2\n\n2\t3 \n#3 4\n3 1 # why\n", "1-2 1-3 2-3"),
        ("e.txt", "1 2\t7\n2 3\t7\n", "1-2 2-3"),
        ("e.txt", "a\t\tb\nb\tc\nc a\n", TRIANGLE),
        ("e.txt", "a b 1,5\nb c 2,5\nc a 3\n", TRIANGLE),
        ("e.txt", "My small network\n\na b\nb c\nc a\n", TRIANGLE),
        ("e.txt", "A list of links\n1 2\n2 3\n", "1-2 2-3"),
        ("e.txt", "a b {}\nb c {'weight': 2}\nc a {'colour': 'dark red'}\n", TRIANGLE),
        ("e.txt", "Lee, A|Li, B\nLi, B|Wu, C\n", "Lee, A-Li, B Li, B-Wu, C"),
        ("e.txt", "sp|A|1 sp|B|2\nsp|B|2 sp|C|3\n", "sp|A|1-sp|B|2 sp|B|2-sp|C|3"),
        ("e.csv", "sp|A,sp|B\nsp|B,sp|C\n", "sp|A-sp|B sp|B-sp|C"),
        ("e.tsv", "a\tknows\tb\nb\tknows\tc\nc\tknows\ta\n", TRIANGLE),
        ("e.csv", 'a,12" disc\n12" disc,"Al" Y\n', '"Al" Y-12" disc 12" disc-a'),
        ("e.csv", 'source,target\n"two\nlines","say ""hi"""\n', 'say "hi"-two\nlines'),
        ("e.csv", "a,b\n", "a-b"),
        ("e.csv", "a,b\na,b\n", "a-b"),
        ("e.csv", "x^,b\nb,c\n", "b-c b-x^"),
        ("e.csv", "PAR1,PAR2\nPAR2,PAR1", "PAR1-PAR2"),
        ("e.csv", "node1,node2\nnode2,node3\n", "node1-node2 node2-node3"),
        ("e.csv", "node1,node2\na,b\n", "a-b"),
        ("e.csv", "n1,n2\nn3,n4\n", "n1-n2 n3-n4"),
        ("e.txt", "gene5 gene7\ngene1 gene2\n", "gene1-gene2 gene5-gene7"),
        ("e.csv", "user_17,item_17\nuser_2,item_3\n", "item_17-user_17 item_3-user_2"),
        ("e.csv", "geneA,geneB\ngeneC,geneD\n", "geneA-geneB geneC-geneD"),
        ("e.txt", "left right\nright up\n", "left-right right-up"),
        ("e.txt", "head tail\na b\nhead tail\nb c\n", "a-b b-c"),
        ("e.txt", "drug protein\nD1 P1\nD2 P1\nD3 P2\n", "D1-P1 D2-P1 D3-P2"),
        ("e.txt", "a b {'x': 1, 'y': 2}\nb c {'x': 3, 'y': 4}\n", "a-b b-c"),
        ("e.csv", "^a$,*,weight\na,b,1\n", "a-b"),
        ("e.csv", "who,type,whom\na,x,b\nb,y,c\nc,z,a\n", TRIANGLE),
        ("e.csv", "source,target\n(a),(b)\n(b),c\n", "(a)-(b) (b)-c"),
        ("e.csv", "id,note,source,target\n,,a,b\n1,x,b,c\n", "a-b b-c"),
        ("e.txt", "u v\n1 2\n2 3\n", "1-2 2-3"),
        ("e.csv", "a,b,NA\nb,c,1\nc,a,2\n", TRIANGLE),
        ("e.csv", ",0,1\n0,a,b\n1,b,c\n2,c,a\n", TRIANGLE),
        ("e.csv", "0,1\na,b\nb,c\nc,a\n", TRIANGLE),
        ("e.csv", ",u,v\n0,5,6\n1,6,7\n", "5-6 6-7"),
        ("e.csv", "id,who,whom\n1,a,b\n2,b,c\n3,c,a\n", TRIANGLE),
        ("e.csv", "score,Gene B,Gene A\n1,a,b\n2,b,c\n3,c,a\n", TRIANGLE),
        (
            "e.csv",
            "source,target,note\nTotal,Shell,\nShell,BP,x\nTotal,BP,",
            "BP-Shell BP-Total Shell-Total",
        ),
        ("e.csv", "Source,Target,Type\na,b,Directed\nb,c,Undirected\n", "a>b b>c c>b"),
        ("e.csv", "SUID,interaction,name\n7,pp,a (pp) b\n8,pd,b (pd) c\n", "a-b b-c"),
    ],
)
def test_links_of_small_files(file, name, text, expected):
    assert links(lw.read(file(text, name))) == expected


def test_labels_are_integers_only_if_all_read_back_as_typed(file):
    assert lw.read(file("1,-2\n-2,30\n")).labels == [-2, 1, 30]
    for odd in ("007", "+7", "7.0", "1e3", str(2**63)):
        assert lw.read(file(f"1,2\n2,{odd}\n")).labels == sorted(["1", "2", odd])


def test_sides_are_separate_name_spaces(file):
    graph = lw.read(file("1 1\n1 2\n2 1\n", "e.txt"), bipartite=True)
    assert (graph.n_nodes, graph.n_edges) == (4, 3)
    assert lw.fit(graph, "random").top().select("source", "target").rows() == [(2, 2)]


def test_custom_decides_what_nothing_else_does_and_says_so(file, capsys):
    text = "who,whom\nAnn,Bo\n"
    assert links(lw.read(file(text))) == "Ann-Bo"
    assert "--no-header" in capsys.readouterr().err
    assert links(lw.read(file(text, "e.txt"))) == "Ann-Bo who-whom"
    assert "--header" in capsys.readouterr().err
    assert links(lw.read(file(text), header=False)) == "Ann-Bo who-whom"
    assert links(lw.read(file(text, "e.txt"), header=True)) == "Ann-Bo"
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\nb,c\n\nLee, Bo,c\n", r"line 4, 'Lee, Bo,c': expected 2 fields"),
        ("Lee, Bo,c\na,b\nb,c\n", r"line 1, 'Lee, Bo,c': expected 2 fields"),
        ("a b\nb c\nNew York a\n", r"line 3, 'New York a'"),
        ("New York a\na b\nb c\n", r"line 1, 'New York a'"),
        ("a b\nb c\nd\n", r"line 3, 'd'"),
        ("a,\na,b\nb,c\n", r"line 1, 'a,': the target .* is empty"),
        ("source,target\n# x\na,b\nc\n", r"line 4, 'c': the target .* is empty"),
        ('source,target\n"a\nb",c\n"d,e\nf,g\n', r"line 4, '\"d,e': a quote opens"),
        ("source,target,weight\na,b,1\nb,c,heavy\n", r"line 3, 'b,c,heavy': the weight 'heavy'"),
        ("source,target,weight\na,b,nan\n", "line 2.*--weight none"),
        ("source,target,weight\na,b,1,5\n", "line 2.*expected 3 fields"),
        ("source;target;weight\na;b;1,234\n", "line 2.*--decimal"),
        ("source;target;weight\na;b;12\nb;c;1.234\n", "line 3.*--decimal"),
        ("source,target,date\na,b,01/01/2024\nb,c,01/02/2024\n", "line 3.*--day-first"),
        ("source,target,date\na,b,2024-01-01\nb,c,2024-02-30\n", "line 3.*not a number or a date"),
        ("source,target,weight,Weight\na,b,1,2\n", "two columns are called"),
        pytest.param("from,to" + "," * 2999 + "\n" + "a,\n" * 3000, "3,001 fields", id="wide"),
        (REFERRALS, "'customer' and 'product', or 'customer' and 'referrer'"),
        ("a\nb\nc\n", "needs two fields"),
        ("source,target\n", "no rows"),
        ("# nothing\n\n", "no rows"),
        ("", "no rows"),
        ('[{"source": "a", "target": "b"}]', "it is JSON"),
        ("<!DOCTYPE html>\n<p>Not found</p>", "HTML"),
        ("a,b\n".encode("utf-16-le"), "--encoding"),
    ],
)
def test_a_fault_is_reported_with_its_file_line_and_text(file, text, message):
    with pytest.raises(lw.InputError, match=f"edges.csv.*{message}"):
        lw.read(file(text))


def test_options_settle_what_is_ambiguous(file):
    path = file("source;target;weight;date\na;b;1,234;01/02/2024\n")
    assert rows(lw.read(path, decimal=",", day_first=True))[0][2:] == (1.234, dt.date(2024, 2, 1))
    assert rows(lw.read(path, decimal=".", day_first=False))[0][2:] == (1234, dt.date(2024, 1, 2))
    assert rows(lw.read(path, weight=False, time="none")) == [("a", "b")]
    assert links(lw.read(file(REFERRALS), bipartite=True)) == "Al-tea Bo-tea Cy-tea"
    assert links(lw.read(file("a:b\nb:c\n"), separator=":")) == "a-b b-c"
    assert lw.read(file("Иван,Пётр\n".encode("cp1251")), encoding="cp1251").labels[0] == "Иван"
    assert rows(lw.read(file("5,1,2\n6,2,3\n"), source=2, target="3", weight=1))[1] == (2, 3, 6)
    with pytest.raises(lw.InputError, match="Did you mean 'weight'"):
        lw.read(file(CLEAN), weight="wieght")


def test_every_line_is_a_record_or_is_counted(file):
    text = "# about\nReport,,\n\nsource,target,weight\na,b,1\n\n# b,c,1\nsource,target,weight\n"
    reading = read_described(file(text + "b,a,2\nc,c,3\nTotal,,6\n"))
    assert (reading.graph.n_edges, reading.graph.n_repeats, reading.graph.n_loops) == (1, 1, 1)
    assert sorted(reading.facts["skipped"].split(", ")) == [
        *("1 empty row", "1 repeated header", "1 row of totals", "1 title row", "2 comment lines")
    ]


def test_names_that_look_alike_stay_apart_with_a_note(file, capsys):
    assert lw.read(file("source,target\nAnn,Bo\nANN,Bo\n")).n_nodes == 3
    assert "'ANN' and 'Ann'" in capsys.readouterr().err


NAME = st.text("ab1 ,;|\t\"'#é\n", min_size=1, max_size=5).filter(lambda s: s == s.strip())


@settings(max_examples=60)
@given(st.lists(st.tuples(NAME, NAME), min_size=1, max_size=8), st.sampled_from(",;\t|"))
def test_cells_are_those_that_the_csv_module_wrote(tmp_path_factory, pairs, separator):
    path = tmp_path_factory.getbasetemp() / "quoted.csv"
    quoting = csv.QUOTE_ALL if any(a.startswith("#") for a, _ in pairs) else csv.QUOTE_MINIMAL
    path.write_text(saved([("source", "target"), *pairs], delimiter=separator, quoting=quoting))
    found = rows(lw.read(path, directed=True))
    assert sorted((str(a), str(b)) for a, b in found) == sorted(pairs)


@settings(max_examples=300)
@given(st.lists(st.text('ab ,"#\t', max_size=6), min_size=1, max_size=3), st.sampled_from(", \t"))
def test_the_fast_path_agrees_with_the_plain_one(lines, separator):
    text, splitter = "\n".join(lines) + "\n", splitting.Splitter(separator, 2)
    fast = splitter.regular(text.encode())
    if fast is not None:
        plain = [[cell.strip() for cell in [*row.cells, ""][:2]] for row in splitter.rows(text)]
        assert [[(cell or "").strip() for cell in row] for row in fast.rows()] == plain


def test_blocks_keep_rows_and_line_numbers(file, monkeypatch):
    monkeypatch.setattr(splitting, "_BLOCK", 40)
    names = [f"n\n{n}" if n % 7 == 0 else f"n{n}" for n in range(150)]
    text = saved([("source", "target"), *itertools.pairwise(names)])
    assert lw.read(file(text)).labels == sorted(names)
    with pytest.raises(lw.InputError, match=f"line {text.count(chr(10)) + 1}, 'x,y,z'"):
        lw.read(file(text + "x,y,z\n"))


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "d/m/yy"}) as book:
        for name, cells in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(cells):
                sheet.write_row(at + 1, 1, row)
    return path


def test_workbook_with_notes_title_and_nodes(tmp_path):
    sheets = {"About": [["Made by hand"]], "Data": [["Report"], [], CELLS[0], *CLEAN_ROWS]}
    path = workbook(tmp_path / "b.XLSX", **sheets, People=[["name", "age"], ["Al", 3], ["Ann", 4]])
    graph = lw.read(path, nodes=path)
    assert rows(graph) == CLEAN_ROWS
    assert graph.attributes["age"].to_list() == [3, 4, None, None, None]
    with pytest.raises(lw.InputError, match="Did you mean 'Data'"):
        lw.read(path, sheet="Date")


def test_workbook_keeps_digits_and_names_the_row_of_a_fault(tmp_path):
    cells = [["from", "to", "weight"], [1, "007", 1.25e-12], [1, "NA", 0.1234567890123]]
    path = workbook(tmp_path / "b.xlsx", S=cells)
    assert rows(lw.read(path)) == [("007", "1", 1.25e-12), ("1", "NA", 0.1234567890123)]
    with pytest.raises(lw.InputError, match="line 5, 'a,b,x'"):
        lw.read(workbook(path, S=[*cells, ["a", "b", "x"]]))


def test_parquet_keeps_its_types(tmp_path):
    frame = pl.DataFrame({"to": ["1", "2"], "from": ["2", "3"], "date": [dt.date(2024, 1, 2)] * 2})
    frame.write_parquet(path := tmp_path / "links.pq")
    assert rows(lw.read(path, directed=True))[0] == ("2", "1", dt.date(2024, 1, 2))
    path.write_bytes(path.read_bytes()[:-9])
    assert Source(path, FileOptions()).container == "parquet"
    with pytest.raises(lw.InputError, match="not a whole Parquet"):
        lw.read(path)


@pytest.mark.parametrize(
    ("text", "expected", "bipartite"),
    [
        (",a,b,c\na,0,1,0\nb,1,0,1\nc,0,1,0\n", "a-b b-c", False),
        ("who,a,b,c\nc,,x,\nb,x,,x\na,,x,\n", "a-b b-c", False),
        (";a;b;c\na;NA;0,5;0\nb;0;NA;2\nc;0;0;NA\n", "a>b b>c", False),
        ("a b c\na 0 1 0\nb 1 0 1\nc 0 1 0\n", "a-b b-c", False),
        (",1,2,3\n1,0,1,0\n2,1,0,1\n3,0,1,0\n", "1-2 2-3", False),
        ("a,b,c\n0,1,0\n1,0,1\n0,1,0\n", "a-b b-c", False),
        ("a,b,c,who\n0,1,0,a\n1,0,1,b\n0,1,0,c\n", "a-b b-c", False),
        ("0 1 0\n1 0 1\n0 1 0\n", "0-1 1-2", False),
        (",x,y\na,1,0\nb,3,2\nc,0,0\n", "a-x b-x b-y", True),
        ("species,x,y,z\na,1,0,0\nb,1,1,0\n", "a-x b-x b-y", True),
        ("user,film,stars\nann,7,5\nbo,8,3\n", "7-ann 8-bo", False),
        ("1 2 3\n2 3 1\n3 1 2\n", "1-2 1-3 2-3", False),
    ],
)
def test_matrices_are_told_from_lists(file, text, expected, bipartite):
    graph = lw.read(file(text))
    assert (links(graph), graph.bipartite) == (expected, bipartite)


def test_matrix_keeps_weights_and_isolated_nodes_and_reports_faults(file):
    graph = lw.read(file(",a,b,z\na,0,2.5,0\nb,2.5,0,0\nz,0,0,0\n"))
    assert (graph.labels, rows(graph), graph.n_repeats) == (["a", "b", "z"], [("a", "b", 2.5)], 0)
    with pytest.raises(lw.InputError, match=r"line 3.*'one' is not a number"):
        lw.read(file(",a,b,c\na,0,1,0\nb,one,0,1\nc,0,1,0\n"))
    with pytest.raises(lw.InputError, match=r"differ in \['C', 'c'\]"):
        lw.read(file(",a,b,c\na,0,1,0\nb,1,0,1\nC,0,1,0\n"))
    with pytest.raises(lw.InputError, match=r"differ in \['note'\]"):
        lw.read(file("who,a,b,c,note\na,0,2,0,ok\nb,2,0,1,ok\nc,0,1,0,ok\n"))


@pytest.mark.parametrize("separator", [None, "::"])
def test_movielens_ratings_are_split_at_their_double_colons(file, separator):
    path = file("1::7::4.5::978300760\r\n2::7::3::978302109\r\n", "ratings.dat")
    graph = lw.read(path, bipartite=True, weight=3, separator=separator)
    assert graph.to_frame().rows() == [(1, 7, 4.5), (2, 7, 3)]


def test_a_column_that_pandas_wrote_as_floats_names_the_same_nodes(file):
    graph = lw.read(path := file("source,target\n1,2.0\n2,3.0\n3,1.0\n"))
    assert graph.labels == [1, 2, 3]
    assert lw.fit(graph, "common-neighbors").score(path).tolist() == [1, 1, 1]
    assert lw.read(file("source,target\n1,2.0\n2,2.1\n")).labels == ["1", "2", "2.0", "2.1"]
    assert lw.read(file("source,target\napp,2.0\n")).labels == ["2.0", "app"]
