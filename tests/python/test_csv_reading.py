"""CSV that is easy to misread gives its rows, or a message."""

import csv
import io
import random

import capi
import duckdb
import pyarrow as pa
import pytest
from support import fails, parse_lines, rows, run, stook, write, write_parquet


def read(path, content, **options):
    """The rows, and the warnings."""
    done = run("scan", write(path, content), **options)
    assert done.returncode == 0, done.stderr.decode()
    return parse_lines(done.stdout), "\n".join(line for line in done.stderr.decode().split("\n") if "warning" in line)


def test_stray_quotes_that_join_rows_are_refused(tmp_path):
    path = write(tmp_path / "a.tsv", 'id\ttext\n1\t"opens\n2\tplain\n3\tcloses"\n4\tlast\n')
    message = fails("scan", path)
    assert "line 2" in message and "quoted=false" in message
    assert [row["text"] for row in rows(path, quoted=False)] == ['"opens', "plain", 'closes"', "last"]
    assert [row["id"] for row in rows(path, escape='"')] == [1, 4]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", 'text\tlabel\n"opens\tpos\nplain\tneg\ncloses"\tpos\n'),
        ("a.tsv", 'text\n"opens\nplain\ncloses"\n'),
        ("a.tsv", 'id\ttext\r\n1\t"opens\r\n2\tcloses"\r\n'),
        ("a.tsv", 'a\tb\nx\t"opens\ny\tz\ncloses"\tw\n'),
        ("a.csv", 'id,text\n1,"opens\n2,plain\n3,closes"\n'),
    ],
)
def test_quotes_that_may_be_stray_are_told(name, content, tmp_path):
    assert b"quoted=false" in run("scan", write(tmp_path / name, content)).stderr


def test_quoted_lines_that_are_no_rows_get_no_warning(tmp_path):
    assert read(tmp_path / "a.tsv", 'id\ttext\n1\t"a\nb"\n') == ([{"id": 1, "text": "a\nb"}], "")
    assert read(tmp_path / "a.csv", 'id,text\n1,"a\nb, c"\n') == ([{"id": 1, "text": "a\nb, c"}], "")


@pytest.mark.parametrize("last", ['say "hi" now', 'ends with "', 'a",b', '"'])
def test_escaped_quotes(last, tmp_path):
    spark = lambda text: '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'  # noqa: E731
    texts = ["C:\\dir\\", "", "two\nlines, \\\\"] * 3000 + [last]
    path = write(tmp_path / "a.csv", "id,text\n" + "".join(f"{n},{spark(text)}\n" for n, text in enumerate(texts)))
    assert capi.read(path, escape="\\")["text"].to_pylist() == texts
    query = f"SELECT text FROM read_csv('{path}', escape='\\', quote='\"', allow_quoted_nulls=false)"
    assert [text for (text,) in duckdb.sql(query).fetchall()] == texts
    assert "escape=\\" in fails("scan", path)


@pytest.mark.parametrize("name", ["text", "Text", "source code"])
@pytest.mark.parametrize("line", ["x = {n}; y = 2", "x={n};y=2", "a{n} = b | c", "x = {n}\ty = 2"])
def test_one_column_of_code(name, line, tmp_path):
    texts = [line.format(n=n) for n in range(5)]
    assert read(tmp_path / "a.csv", "\n".join([name, *texts]))[0] == [{name: text} for text in texts]


@pytest.mark.parametrize("texts", [["one; two", "three; four"], ["a;b", "c;d"], ["a", "b", "c; d", "e; f"]])
def test_one_column_of_prose(texts, tmp_path):
    assert read(tmp_path / "a.csv", "\n".join(["text", *texts])) == ([{"text": text} for text in texts], "")


@pytest.mark.parametrize(
    "content",
    [
        "a,b,c\n1,2,3\n1,2,3,4\n1,2,3,4,5\n",
        "a,b,c\n1,2,3\n\n1,2,3,4\n1,2,3,4\n1,2,3,4,5\n",
        'a,b,c\nx,y,"z\nz"\np,q,r,s\nt,u,v,w\n',
        "a,b,c\nx,y,z\n\np,q,r,s\nt,u,v,w\n",
        "a,b,c\nx,y,z\np;p,q,r,s\nt;t,u,v,w,x\n",
        "first name,last name,age\nx,y,1\np;p,q,r,s\nt;t,u,v,w,x\n",
        "a,b,c\nx,y,z,w;1\nx,y,z,w,v;2\n",
        "text\nHello, world\nGood, bye\n",
    ],
)
def test_ragged_rows_are_an_error(content, tmp_path):
    assert "fields where the first row has" in fails("scan", write(tmp_path / "a.csv", content))


@pytest.mark.parametrize(
    "content",
    [
        "id, text\n1, a\n2, b\n",
        '"id", "text"\n1, "a"\n2, "b"\n',
        "Export of March\n\nid, text\n1, a\n2, b\n",
        "report\nid;text\n1;a\n2;b\n",
        "```csv\nid,text\n1,a\n2,b\n```\n",
        "Here is the table:\n\n```\nid;text\n1;a\n2;b\n```",
    ],
)
def test_what_surrounds_a_table(content, tmp_path):
    assert read(tmp_path / "a.csv", content)[0] == [{"id": 1, "text": "a"}, {"id": 2, "text": "b"}]


def test_a_fence_around_one_column(tmp_path):
    found, warning = read(tmp_path / "a.csv", "```csv\ntext\na\nb\n```\n")
    assert found == [{"text": "a"}, {"text": "b"}] and "fence" in warning
    assert read(tmp_path / "a.csv", "text\n```\na\n```\n") == ([{"text": text} for text in ["```", "a", "```"]], "")


@pytest.mark.parametrize(
    ("content", "cure"),
    [
        ("Export of March\nname\na\nb\n", "skip_lines=1"),
        ("Report\n\nname\na\nb\n", "skip_lines=2"),
        ("Export,March\n\nid,text\n1,a\n", "skip_lines=2"),
        ("Report\ntext\na\nb\n", "skip_lines=1"),
        ("Report\nid\n1\n2\n", "skip_lines=1"),
        ("id,text\n1, a\n2, b\n", "spaces are kept"),
        ('id, text\n1,"a, b"\n2, c\n', "spaces are kept"),
        ("name,weight\n,kg\na,1\nb,2\n", "second row of names"),
        ("2019,2020\n1,2\n", "header=false"),
    ],
)
def test_doubts_are_told(content, cure, tmp_path):
    assert cure in read(tmp_path / "a.csv", content)[1]


def test_a_first_row_of_numbers(tmp_path):
    found, warning = read(tmp_path / "a.csv", "0.5,1\n2.5,3\n")
    assert found == [{"column1": 0.5, "column2": 1}, {"column1": 2.5, "column2": 3}] and "header=true" in warning
    assert read(tmp_path / "a.csv", "0.5,1\n2.5,3\n", header=True) == ([{"0.5": 2.5, "1": 3}], "")
    assert read(tmp_path / "a.csv", "0,1\n2.5,3\n") == ([{"0": 2.5, "1": 3}], "")


LOOK_TYPED = [["12", "1e5"], ["true", "False"], ["2024-01-31"], ["2024-01-31 10:00:00"], ["NaN", "-inf"], ["7 ", " 8"]]


@pytest.mark.parametrize("ending", ["csv", "tsv"])
@pytest.mark.parametrize("texts", LOOK_TYPED)
def test_strings_come_back_as_strings(ending, texts, tmp_path):
    numbers = list(range(len(texts)))
    for columns in [{"s": texts}, {"a, b": texts, "12": texts}, {"n": numbers, "s": texts, "word": ["x"] * len(texts)}]:
        table = pa.table(columns)
        stook("scan", write_parquet(tmp_path / "a.parquet", table), output=tmp_path / f"a.{ending}", overwrite=True)
        assert capi.read(tmp_path / f"a.{ending}").equals(table)


@pytest.mark.parametrize("ending", ["csv", "tsv"])
def test_small_tables_of_odd_strings_come_back(ending, tmp_path):
    rng = random.Random(1)
    pieces = ["12", "1e5", "true", "2024-01-31", "a", "Word", " ", ",", ";", "|", "\t", "\n", '"', "```", "=", "\\"]
    text = lambda: "".join(rng.choices(pieces, k=rng.choice([1, 1, 1, 2, 5])))  # noqa: E731
    for _ in range(150):
        count = rng.randint(1, 4)
        names = rng.sample(["text", "Name", "a b", "x,y", "7"], rng.randint(1, 3))
        table = pa.table({name: [text() for _ in range(count)] for name in names})
        path = tmp_path / f"a.{ending}"
        stook("scan", write_parquet(tmp_path / "a.parquet", table), output=path, overwrite=True)
        assert capi.read(path).equals(table), path.read_text()


def test_what_other_writers_mean_by_quotes(tmp_path):
    def written(quoting):
        csv.writer(text := io.StringIO(), quoting=quoting).writerows([["n", "s", "day"], [1, "12", "2024-01-31"]])
        return write(tmp_path / "a.csv", text.getvalue())

    assert capi.read(written(csv.QUOTE_ALL)).schema.types == [pa.int64(), pa.int64(), pa.date32()]
    assert capi.read(written(csv.QUOTE_NONNUMERIC)).schema.types == [pa.int64(), pa.string(), pa.date32()]
    assert read(tmp_path / "a.csv", 'n,s,x\n"1","a",NULL\n') == ([{"n": 1, "s": "a", "x": "NULL"}], "")
    assert read(tmp_path / "a.csv", 'n;s\n"1,5";a\n') == ([{"n": 1.5, "s": "a"}], "")
    found, warning = read(tmp_path / "a.csv", 'n,m\n"1","2"\n')
    assert found == [{"n": "1", "m": "2"}] and "schema" in warning


def test_formulas(tmp_path):
    texts = ["=1+1", "@SUM(A1, A2)", "-2+3", "-5", "+", "a=b"]
    source = write_parquet(tmp_path / "a.parquet", pa.table({"text": texts, "n": [-1] * 6}))
    column = lambda done: [row["text"] for row in csv.DictReader(io.StringIO(done.stdout.decode()))]  # noqa: E731
    plain = run("scan", source, output_format="csv")
    assert column(plain) == texts and plain.stderr.count(b"escape_formulas") == 1
    escaped = run("scan", source, output_format="csv", escape_formulas=True)
    assert column(escaped) == ["'=1+1", "'@SUM(A1, A2)", "'-2+3", "-5", "+", "a=b"]
    assert b"warning" not in escaped.stderr and b"'-1" not in escaped.stdout
    assert "for csv and tsv" in fails("scan", source, code=2, escape_formulas=True)
    stook("sample", source, ratios=1, output=tmp_path / "out", output_format="tsv", escape_formulas=True)
    assert "'=1+1" in next((tmp_path / "out").glob("*.tsv")).read_text()
