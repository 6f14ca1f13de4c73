"""Filters and computed columns give DuckDB's results, with and without pruning."""

import datetime as dt
import decimal
import math
import random

import capi
import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import fails, numbered, rows, write_parquet

WORDS = [
    "",
    " ",
    "a",
    "A",
    "ab",
    "abc ",
    " b%",
    "b_c",
    "a\\b",
    "É",
    "éß",
    "日本語",
    "007",
    "12",
    "a,b,c",
    "zzzzzzzzzzzzzzzzzzzz",
]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Roughly sorted columns, so that statistics rule much out."""
    rng, count = random.Random(1), 1200

    def column(make, kind):
        return pa.array([None if rng.random() < 0.1 or 300 <= n < 340 else make(n) for n in range(count)], kind)

    table = pa.table(
        {
            "i": column(lambda n: n // 60 - 10 + rng.randrange(2), pa.int32()),
            "j": column(lambda n: rng.randrange(-4, 5), pa.int64()),
            "u": column(lambda n: n // 100, pa.uint8()),
            "x": column(
                lambda n: rng.choice([math.nan, -0.0, math.inf]) if n % 211 == 0 else (n - 600) / 64, pa.float64()
            ),
            "f": column(lambda n: n // 100 / 10, pa.float32()),
            "m": column(lambda n: decimal.Decimal(n - 600) / 100, pa.decimal128(9, 2)),
            "s": column(lambda n: sorted(WORDS)[n * len(WORDS) // count], pa.string()),
            "w": column(lambda n: rng.choice(WORDS), pa.string()).dictionary_encode(),
            "b": column(lambda n: n > 700, pa.bool_()),
            "d": column(lambda n: dt.date(2023, 12, 1) + dt.timedelta(n // 12), pa.date32()),
            "t": column(lambda n: dt.datetime(2023, 12, 1) + dt.timedelta(minutes=n * 127), pa.timestamp("us")),
            "meta": column(lambda n: {"n": n // 200 or None, "tag": rng.choice(WORDS)}, None),
            "list": column(lambda n: [n % 3, n % 5][: n % 3], pa.list_(pa.int64())),
            "id": range(count),
            "ballast": ["x" * 200] * count,
        }
    )
    folder = tmp_path_factory.mktemp("expressions")
    for part in range(3):
        path = folder / f"k={part}" / "a.parquet"
        write_parquet(
            path, table.slice(part * 400, 400), row_group_size=150, max_rows_per_page=20, write_page_index=True
        )
    oracle = duckdb.connect()
    # Its own table, and no pushdown, so that the oracle uses no statistics.
    oracle.register("source", table.append_column("k", pa.array([n // 400 for n in range(count)])))
    oracle.execute("CREATE TABLE data AS FROM source; PRAGMA disable_optimizer")
    return folder, oracle


class Generator(random.Random):
    def expand(self, kind, depth):
        leaves, forms = GRAMMAR[kind]
        form = self.choice(forms if depth > 0 and self.random() < 0.75 else leaves)
        return form.format_map(Slots(self, depth - 1))


class Slots:
    def __init__(self, generator, depth):
        self.generator, self.depth = generator, depth

    def __getitem__(self, kind):
        return self.generator.expand(kind, self.depth)


def same(*choices):
    return list(choices), list(choices)


GRAMMAR = {
    "op": same("=", "<>", "<", "<=", ">", ">="),
    "not": same("", "NOT "),
    "small": same(*map(str, range(-4, 9))),
    "word": same(*(f"'{word}'" for word in WORDS)),
    "pattern": same("'a%'", "'%b%'", "'_'", "'b_c'", "'a\\b'", "'é%'", "'%'", "'z%z'", "' b!%' ESCAPE '!'"),
    "int": (
        ["i", "j", "k", "meta.n", "list[1]", "list[-1]", "u::BIGINT", "({small})"],
        [
            *[
                "({int} + {int})",
                "({int} - {int})",
                "({int} * {int})",
                "({int} % 3)",
                "({int} // 2)",
                "(-{int})",
                "abs({int})",
            ],
            *["length({text})", "strlen({text})", "strpos({text}, {word})", "len(list)", "coalesce({int}, {int})"],
            *[
                "nullif({int}, {int})",
                "greatest({int}, {int})",
                "least({int}, {int}, {int})",
                "TRY_CAST({text} AS INT)",
            ],
            *[
                "CASE WHEN {bool} THEN {int} WHEN {bool} THEN {int} END",
                "CASE {int} WHEN {small} THEN {int} ELSE {int} END",
            ],
            *[
                "year({date})",
                "month(t)",
                "EXTRACT(day FROM {date})",
                "dayofweek({date})",
                "hour(t)",
                "({date} - {date})",
            ],
            *["CAST(m AS INT)", "TRY_CAST(x AS INT)", "CAST({bool} AS INT)"],
        ],
    ),
    "real": (
        ["x", "x", "m::DOUBLE", "2.5e0", "0e0"],
        [
            "({real} + {real})",
            "({real} * {int})",
            "({int} / 4)",
            "({real} / 2)",
            "floor({real})",
            "round({real})",
            "abs({real})",
            "({real} - 0.1)",
        ],
    ),
    "text": (
        ["s", "s", "w", "meta.tag", "{word}::VARCHAR"],
        [
            *[
                "lower({text})",
                "upper({text})",
                "trim({text})",
                "ltrim({text}, 'ab')",
                "rtrim({text})",
                "({text} || {text})",
            ],
            *[
                "concat({text}, {int})",
                "substr({text}, {small})",
                "substring({text}, {small}, {small})",
                "left({text}, {small})",
            ],
            *[
                "right({text}, {small})",
                "replace({text}, {word}, 'x')",
                "split_part({text}, ',', {small})",
                "coalesce({text}, {text})",
            ],
            *[
                "CAST({int} AS VARCHAR)",
                "CAST({date} AS VARCHAR)",
                "CAST(t AS VARCHAR)",
                "CASE WHEN {bool} THEN {text} ELSE {text} END",
            ],
        ],
    ),
    "date": (
        ["d", "d", "DATE '2024-01-15'"],
        ["({date} + {small})", "CAST(t AS DATE)", "CAST(date_trunc('month', {date}) AS DATE)"],
    ),
    "bool": (
        [
            *[
                "b",
                "i {op} {small}",
                "u {op} {small}",
                "k {op} {small}",
                "x {op} {small}",
                "x {op} 0.0",
                "f {op} 0.3",
                "m {op} 1.25",
            ],
            *[
                "s {op} {word}",
                "d {op} '2024-01-15'",
                "t {op} DATE '2024-02-01'",
                "meta.n {op} {small}",
                "i {op} 2.5",
                "{small} {op} i",
            ],
            *["s {not}LIKE {pattern}", "i IS {not}NULL", "meta.n IS {not}NULL", "i {not}IN (1, 3, NULL)", "i {op} u"],
            "i {not}IN (" + ", ".join(map(str, range(-5, 40, 2))) + ")",
        ],
        [
            *["({bool} AND {bool})", "({bool} OR {bool})", "(NOT {bool})"] * 4,
            *[
                "({int} {op} {int})",
                "({real} {op} {real})",
                "({text} {op} {text})",
                "({date} {op} {date})",
                "({int} {op} {real})",
            ],
            *[
                "({int} {not}BETWEEN {int} AND {int})",
                "({text} {not}IN ({word}, {word}))",
                "({text} {not}ILIKE {pattern})",
            ],
            *[
                "({text} IS {not}NULL)",
                "(({bool}) IS {not}TRUE)",
                "({int} IS {not}DISTINCT FROM {int})",
                "contains({text}, {word})",
            ],
            *[
                "starts_with({text}, {word})",
                "regexp_matches({text}, '^a.|[0-9]$')",
                "list_contains(list, {small})",
                "(m * 1.5 {op} {int})",
            ],
            *["(t + INTERVAL 3 DAY {op} TIMESTAMP '2024-02-01 10:00:00')", "(d - INTERVAL '1 month' {op} t)"],
        ],
    ),
}


@pytest.mark.parametrize("seed", range(8))
def test_filters_equal_duckdbs(seed, data):
    (folder, oracle), generator = data, Generator(seed)
    for _ in range(150):
        sql = generator.expand("bool", generator.randrange(4))
        expected = [row[0] for row in oracle.execute(f"SELECT id FROM data WHERE {sql} ORDER BY id").fetchall()]
        # With the ballast, the filter's columns are decoded first.
        columns = generator.choice([["id"], ["id", "ballast"]])
        table = capi.read(folder, filter=sql, columns=columns, with_row_id=True)
        assert table["id"].to_pylist() == table["_rowid"].to_pylist() == expected, sql


@pytest.mark.parametrize("kind", ["int", "real", "text", "date", "bool"])
def test_columns_equal_duckdbs(kind, data):
    (folder, oracle), generator = data, Generator(kind)
    plain = lambda values: ["NaN" if value != value else value for value in values]  # noqa: E731
    for _ in range(150):
        sql = generator.expand(kind, 2)
        expected = [row[0] for row in oracle.execute(f"SELECT {sql} FROM data ORDER BY id").fetchall()]
        assert plain(capi.read(folder, columns=[f"value={sql}"])["value"].to_pylist()) == plain(expected), sql


def test_a_condition_guards_a_cast(tmp_path):
    path = write_parquet(tmp_path / "a.parquet", ["12", "x", None])
    assert rows(path, filter="text <> 'x' AND CAST(text AS INT) > 3") == [{"text": "12"}]
    message = fails("scan", path, filter="CAST(text AS INT) > 3")
    assert "a.parquet" in message and "'x'" in message and "TRY_CAST" in message


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("nope > 1", 'no column "nope"; there are "id" and "text"'),
        ("id >", "not valid SQL"),
        ("id > 1 garbage", "garbage"),
        ("id + 1", "true or false"),
        ("text > 1", "CAST"),
        ("id = 'x'", "'x'"),
        ("frob(id)", "no function frob"),
        ("date_part('abs', id) > 0", 'no part "abs"'),
        ("id IN (SELECT 1)", "not supported"),
        ("(" * 5000 + "id" + ")" * 5000, "more than"),
        ("id" + " + 1" * 2000 + " > 0", "nests"),
    ],
    ids=lambda text: text[:20],
)
def test_a_wrong_filter_is_refused_before_any_row(sql, cause, tmp_path):
    message = fails("scan", write_parquet(tmp_path / "a.parquet", numbered(3)), filter=sql, code=2)
    assert "option filter" in message and cause in message


def spoil(path, start, end):
    content = bytearray(path.read_bytes())
    content[start:end] = b"\xff" * (end - start)
    path.write_bytes(content)


def chunk_span(path, group, column):
    chunk = pq.ParquetFile(path).metadata.row_group(group).column(column)
    start = chunk.dictionary_page_offset or chunk.data_page_offset
    return start, start + chunk.total_compressed_size


def test_what_is_pruned_is_never_read(tmp_path):
    """Each level's bytes are destroyed, so only a reader that skips them can succeed."""
    table = numbered(4000)
    settings = {"row_group_size": 2000, "max_rows_per_page": 100, "write_page_index": True, "use_dictionary": False}
    path = write_parquet(tmp_path / "k=1/a.parquet", table, **settings, compression="none", write_page_checksum=True)
    (tmp_path / "k=2").mkdir()
    (tmp_path / "k=2/b.parquet").write_text("not Parquet")
    spoil(path, *chunk_span(path, 1, 0))
    spoil(path, chunk_span(path, 0, 0)[1] - 50, chunk_span(path, 0, 0)[1])
    spoil(path, *chunk_span(path, 1, 1))
    assert rows(tmp_path, filter="k = 1 AND id < 5", columns="id,text") == table.slice(0, 5).to_pylist()
    for sql in ["id < 5", "k = 1 AND id > 2500", "k = 1 AND id = 1999"]:
        assert ".parquet" in fails("scan", tmp_path, filter=sql)


def test_other_columns_are_decoded_only_for_rows_that_pass(tmp_path):
    table = numbered(2000)
    path = write_parquet(
        tmp_path / "a.parquet",
        table,
        max_rows_per_page=100,
        use_dictionary=False,
        compression="none",
        write_page_checksum=True,
    )
    spoil(path, chunk_span(path, 0, 1)[1] - 50, chunk_span(path, 0, 1)[1])
    assert rows(path, filter="id % 1000 = 1") == table.take([1, 1001]).to_pylist()
    assert "checksum" in fails("scan", path, filter="id % 1000 = 999")
