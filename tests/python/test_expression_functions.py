"""Regular expressions, lists and the select list against DuckDB; `hash` against xxhash; `url_host` against urllib."""

import datetime as dt
import decimal
import itertools
import json
import math
import re
import struct
import urllib.parse

import capi
import duckdb
import pyarrow as pa
import pyarrow.feather
import pytest
from support import fails, rows, write, write_parquet
from xxhash import xxh3_64_intdigest as xxh3

TEXTS = [None, "", "a", "abcb", "AbCB", "a/b//c/", "/", "a.b$1", "a\nb", "é日/本ß", "x12-345 and a longer tail"]
MESSAGES = [None, [], [{"role": "user", "content": "hi"}], [None, {"role": "bot", "content": None}, {"content": "z"}]]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    count = 132

    def column(values, kind=None):
        return pa.array(itertools.islice(itertools.cycle(values), count), kind)

    lists = [None, [], [1], [1, None, 3], [1, 2, 3, 4, 5]]
    table = pa.table(
        {
            "id": range(count),
            "s": column(TEXTS),
            "w": column(TEXTS).dictionary_encode(),
            "sep": column(["/", "", None, "b", "//", "本"]),
            "n": column([None, *range(-6, 6)], pa.int32()),
            "x": column(lists),
            "large": column(lists, pa.large_list(pa.int64())),
            "fixed": column([[1, 2], [3, 4]], pa.list_(pa.int32(), 2)),
            "messages": column(MESSAGES),
            "meta": column([None, {"tags": ["a", "b"]}, {"tags": None}]),
        }
    )
    path = write_parquet(tmp_path_factory.mktemp("functions") / "a.parquet", table, row_group_size=50)
    oracle = duckdb.connect()
    oracle.register("data", table)
    return path, oracle


def assert_as_duckdb(data, *items):
    path, oracle = data
    expected = oracle.sql(f"SELECT {', '.join(items)} FROM data").to_arrow_table()
    table = capi.read(path, columns=list(items))
    assert table.column_names == expected.column_names, items
    assert table.to_pylist() == expected.to_pylist(), items


PATTERNS = ["b", "(b)(c)?", "b*", "", "^a|b$", "a.b", ".", r"(\d+)-(\d+)", "(x)|(/)", "[é本]", "É"]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_regular_expressions_equal_duckdbs(pattern, data):
    replacements = ["", "-", r"[\0\\$1${0}$]", *([r"\2\10"] if "(" in pattern else [])]
    calls = [f"regexp_replace(w, '{pattern}', 'x')", f"regexp_extract(w, '{pattern}')"]
    for replacement, options in itertools.product(replacements, ["", "g", "i", "gi", "ic", "gs", "sm"]):
        calls.append(f"regexp_replace(s, '{pattern}', '{replacement}', '{options}')")
    for group in range(4):
        calls.append(f"regexp_extract(s, '{pattern}', {group})")
        calls.append(f"regexp_extract(s, '{pattern}', {group}, 'is')")
    calls.append(f"regexp_extract(s, '{pattern}', 0, 'k')")
    calls.append(f"regexp_extract(s, '{pattern}', 'i')")
    calls.append(rf"regexp_replace(s, '{pattern}', '<\0>', 'gl')")
    calls.append(f"regexp_matches(s, '{pattern}', 'i')")
    for call in calls:
        assert_as_duckdb(data, f"{call} AS v")


@pytest.mark.parametrize(
    "sql",
    [
        *[f"{name}(s, '/')" for name in ["string_split", "str_split", "string_to_array", "split"]],
        *["string_split(w, sep)", "string_split(s, '')", "string_split('a/b', sep)", "string_split('a/b', '/')"],
        *["string_split(s, '/')[2]", "upper(string_split(s, '/')[n])", "string_split(s, '')[2:n]"],
        *["len(string_split(s, sep))", "list_contains(string_split(s, '/'), 'b')", "string_split(s, NULL)"],
        *["if(n > 0, string_split(s, '/'), string_split(s, 'b'))", "regexp_extract(s, '(x)?b', 1, 'k')"],
        *["x[1]", "x[-1]", "x[0]", "x[n]", "x[n + 1]", "x[NULL]", "large[n]", "fixed[n]", "meta.tags[2]"],
        *["list_extract(x, n)", "list_element(x, 2)", "array_extract(x, -2)"],
        *["messages[1].content", "messages[n].role", "messages[-1]['content']", "messages[2:][1].role"],
        *["x[2:3]", "x[n:]", "x[:n]", "x[:]", "x[n:-2]", "x[-2:n]", "x[id % 4:n]", "large[2:n]", "fixed[n:]"],
        *["messages[:-2]", "list_slice(x, n, 4)", "array_slice(x, 2, n)"],
        *["s[n]", "w[2:n]", "s[n:]", "s[:-2]"],
    ],
)
def test_lists_equal_duckdbs(sql, data):
    assert_as_duckdb(data, f"{sql} AS v")


def test_the_farthest_places_do_not_overflow(data):
    far = 2**63 - 1
    table = capi.read(data[0], columns=["x", f"a=x[-{far} - 1:{far}]", f"b=x[{far}]", f"c=x[-{far} - 1]"])
    assert table["a"].to_pylist() == table["x"].to_pylist()
    assert table["b"].null_count == table["c"].null_count == len(table)


@pytest.mark.parametrize(
    "items",
    [
        ["id AS key", "s as Text", 'n + 1 AS "a ""b"" as c"', "meta.tags AS tags", "(n)AS m"],
        ["s = 'a' AS is_a", "CAST(n AS TEXT) AS t", "'x as y' AS z", "id"],
        ["* EXCLUDE (s, W)"],
        ["* exclude s", "s AS last"],
        ['*EXCLUDE("s",)'],
        ["* REPLACE (upper(s) AS s, n = 1 AS id)"],
        ["* REPLACE id + n AS N"],
        ["* EXCLUDE (x, n) REPLACE (x[n] AS s)"],
        ["* EXCLUDE x REPLACE len(x) AS n"],
    ],
    ids=" ".join,
)
def test_select_lists_equal_duckdbs(items, data):
    assert_as_duckdb(data, *items)
    assert capi.read(data[0], columns=", ".join(items)) == capi.read(data[0], columns=items)


def test_a_columns_own_name_wins(tmp_path):
    table = pa.table({"a": [1], "a as b": [2], "* EXCLUDE a": [3], "my-col": [4], "p.q": [5]})
    path = write_parquet(tmp_path / "a.parquet", table)
    items = ["a as b", "* EXCLUDE a", "x=a as b", "my-col AS y", "a as b AS z", "u as v=a", "CAST(a AS INT)"]
    assert capi.read(path, columns=items).to_pylist() == [
        {"a as b": 2, "* EXCLUDE a": 3, "x": 2, "y": 4, "z": 2, "u as v": 1, "CAST(a AS INT)": 1}
    ]
    assert rows(path, columns='* EXCLUDE ("a as b", "* EXCLUDE a", "my-col", p.q)') == [{"a": 1}]


def test_json_lines_lose_only_what_is_excluded(tmp_path):
    path = write(tmp_path / "a.jsonl", '{"a": 1, "b": "x", "c": 2}\n{"a": 3, "d": true}\n')
    expected = [{"a": 2, "c": 2, "d": None}, {"a": 4, "c": None, "d": True}]
    assert capi.read(path, columns="* EXCLUDE b REPLACE a + 1 AS a").to_pylist() == expected


def test_mixed_values_are_text(tmp_path):
    values = ["http://A.b/1", 1984, "1984", True, None]
    path = write(tmp_path / "a.jsonl", "".join(json.dumps({"v": v, "list": [v, 0]}) + "\n" for v in values))
    texts = ["http://A.b/1", "1984", "1984", "true", None]
    plain = write_parquet(tmp_path / "a.parquet", pa.table({"v": texts, "list": [[text, "0"] for text in texts]}))
    items = ["regexp_replace(v, '^.', '_')", "regexp_extract(v, '.$')", "string_split(v, '9')", "url_host(v)"]
    items += ["hash(v)", "hash(list)", "upper(list[:1][1])"]
    assert capi.read(path, columns=items).to_pylist() == capi.read(plain, columns=items).to_pylist()


def reference_hash(value):
    """As docs/expressions.md gives it."""
    match value:
        case None:
            return xxh3(b"\xff")
        case bytes():
            return xxh3(value)
        case str():
            return xxh3(value.encode())
        case bool():
            return reference_hash(str(value).lower())
        case dict():
            return reference_hash(list(value.values()))
        case list():
            return xxh3(b"".join(struct.pack("<Q", reference_hash(item)) for item in value))
        case dt.datetime():
            return reference_hash(value.replace(tzinfo=None) - dt.datetime(1970, 1, 1))
        case dt.date():
            return reference_hash(value - dt.date(1970, 1, 1))
        case dt.time():
            return reference_hash(dt.datetime.combine(dt.date(1970, 1, 1), value))
        case dt.timedelta():
            return reference_hash(value // dt.timedelta(microseconds=1) * 1000)
    if math.isfinite(value) and value == int(value):
        return reference_hash(str(int(value)))
    return xxh3(struct.pack("<d", math.nan if math.isnan(value) else value))


def test_hash_never_changes(data):
    pinned = {
        "hash('')": 0x2D06800538D394C2,
        "hash('stook')": 0x63ACF7159562C7D8,
        "hash(42)": 0x1217CB28C0EF2191,
        "hash(-1)": 0xBC25A7B612CBA21F,
        "hash(0.5)": 0x5DA9C77A7C72DE31,
        "hash(true)": 0x40BBD512750B7629,
        "hash(NULL)": 0xD6BCEC3C6B29D72E,
        "hash(DATE '2024-02-29')": 0x9901DBF1A2557194,
        "hash('a', 1)": 0xFF20AA7C42A141C0,
    }
    table = capi.read(data[0], columns=list(pinned), limit=1)
    assert table.to_pylist() == [pinned]
    assert set(table.schema.types) == {pa.uint64()}


INTEGERS = [pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64()]
FLOATS = [pa.float16(), pa.float32(), pa.float64()]
DECIMALS = [pa.decimal32(9, 2), pa.decimal64(12, 3), pa.decimal128(20, 5), pa.decimal256(50, 10)]
STRINGS = [pa.string(), pa.large_string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())]
MOMENTS = [pa.timestamp("s"), pa.timestamp("ms"), pa.timestamp("us", "UTC"), pa.timestamp("ns")]


@pytest.mark.parametrize(
    ("values", "types"),
    [
        ([0, 7, 127], [*INTEGERS, *FLOATS, *DECIMALS, pa.dictionary(pa.int8(), pa.int64())]),
        ([-(2**63), 2**63 - 1], [pa.int64(), pa.decimal128(38, 2)]),
        ([2**64 - 1], [pa.uint64(), pa.decimal128(38, 0)]),
        ([-0.0, 0.5, -3.0, math.nan, -math.nan, math.inf, -math.inf], FLOATS),
        ([0.1, 2.0**63, 1e300], [pa.float64()]),
        ([decimal.Decimal("0.1"), decimal.Decimal("-0.25"), decimal.Decimal("-10.00")], DECIMALS),
        ([*TEXTS, "long " * 500], STRINGS),
        ([b"ab", b"\0\xfe"], [pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(2)]),
        ([True, False], [pa.bool_()]),
        ([dt.date(1969, 1, 2), dt.date(2024, 2, 29)], [pa.date32(), pa.date64()]),
        ([dt.datetime(2024, 2, 29, 1, 2, 3)], MOMENTS),
        ([dt.time(1, 2, 3)], [pa.time32("s"), pa.time64("us")]),
        ([[1, None], [2, 3]], [pa.list_(pa.int8()), pa.large_list(pa.float32()), pa.list_(pa.int64(), 2)]),
        (MESSAGES[:3], [None]),
        ([], [pa.null()]),
    ],
)
def test_hash_is_of_the_value_alone(values, types, tmp_path):
    values = [*values, None]
    for kind in types:
        pyarrow.feather.write_feather(pa.table({"v": pa.array(values, kind)}), tmp_path / "a.arrow")
        table = capi.read(tmp_path / "a.arrow", columns="hash(v) AS one, hash(v, 'salt', v) AS several")
        assert table["one"].to_pylist() == [reference_hash(v) for v in values], kind
        assert table["several"].to_pylist() == [reference_hash([v, "salt", v]) for v in values], kind


def test_hash_splits_rows(data):
    expected = [n for n in range(132) if xxh3(str(n).encode()) % 100 < 5]
    assert expected and capi.read(data[0], filter="hash(id) % 100 < 5")["id"].to_pylist() == expected


def reference_host(url):
    try:
        host = urllib.parse.urlsplit(url.strip()).hostname
    except ValueError:
        return None
    return (host or "").lower().rstrip(".") or None


def test_url_host_equals_urllibs(tmp_path):
    starts = [
        "http://",
        "HTTPS://",
        "git+ssh://",
        "//",
        " http://",
        "ht\ttp://",
        "",
        "http:/",
        "mailto:",
        "1a://",
        "://",
    ]
    users = ["", "me@", "me:p:w@", "a@b@", "@"]
    hosts = ["example.com", "WWW.Example.COM.", "", ".", "10.0.0.1", "BÜCHER.de", "a\n.b", "a_b%20c", "a\\b"]
    hosts += ["[::1]", "[2001:DB8::1]", "[fe80::1%25en0]", "[::1", "::1]", "[nope]", "[1.2.3.4]"]
    ports = ["", ":80", ":", ":x"]
    ends = ["", "/", "/a@b:c//d", "?u=http://other.org/", "#x@y", " \n"]
    urls = ["".join(parts) for parts in itertools.product(starts, users, hosts, ports, ends)]
    path = write_parquet(tmp_path / "a.parquet", [*urls, None])
    *found, of_null = capi.read(path, columns="url_host(text) AS host")["host"].to_pylist()
    assert of_null is None
    assert [(url, host) for url, host in zip(urls, found, strict=True) if host != reference_host(url)] == []


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ("* EXCLUDE (nope)", 'no column "nope"; there are "id", "s"'),
        ("* REPLACE (1 AS nope)", 'no column "nope"; there are "id", "s"'),
        ("* EXCLUDE (meta.tags)", 'no column "meta.tags"'),
        ("* EXCLUDE s REPLACE 1 AS S", "twice"),
        ("* EXCLUDE (id, s, w, sep, n, x, large, fixed, messages, meta)", "leaves no column"),
        ("* RENAME s AS t", "not valid SQL"),
        ("nope AS a", 'no column "nope"'),
        ("*, n AS id", '"id" is there twice'),
        ("regexp_replace(s, '(', '')", "unclosed group"),
        ("regexp_replace(s, sep, '')", "the pattern must be a constant"),
        (r"regexp_replace(s, '(a)', '\2')", "no group 2"),
        (r"regexp_replace(s, 'a', '\n')", "a digit or a backslash"),
        ("regexp_extract(s, 'a', 0, 'g')", "no option 'g'"),
        ("regexp_extract(s, 'a', n)", "from 0 to 9"),
        ("x[1:2:2]", "not supported"),
        ("url_host(x)", "expected a string, not int64[]"),
        ("abs(s)", "expected a number, not string"),
        ("x[1e0]", "expected an integer, not float64"),
        ("id[1]", "int64 is not a list"),
        ("x.a", 'int64[] has no field "a"'),
        ("NOT s", "not string"),
        ("year(meta)", "not struct(tags string[])"),
        ("x > x", "int64[] cannot be compared"),
        ("DATE '2024-01-01' * s", "date * string"),
        ("coalesce(messages, id)", "struct(role string, content string)[] and int64"),
        ("CAST(meta AS DATE)", "struct(tags string[]) cannot be cast to date"),
        ("id > 'it''s Int8'", "'it's Int8' to value of int64 type"),
        ("year(TIME '01:02:03')", "time64"),
        pytest.param(f"regexp_matches(s, '{'List(' * 2000}{')' * 2000}')", "nested", id="deep pattern"),
        ("Utf8", 'no column "Utf8"'),
    ],
)
def test_a_wrong_item_is_refused_in_our_words(item, cause, data):
    message = fails("scan", data[0], columns=item, code=2)
    assert "option columns" in message and cause in message


@pytest.mark.parametrize(
    ("sql", "name"),
    [
        ("CAST(sep AS INT)", "int32"),
        ("CAST(s AS BOOL)", "bool"),
        ("CAST(s AS DATE)", "date"),
        ("CAST(id AS TINYINT)", "int8"),
        ("CAST(id AS DECIMAL(2, 1))", "decimal"),
    ],
)
def test_a_failed_cast_names_the_type_as_info_does(sql, name, data):
    message = fails("scan", data[0], columns=sql)
    assert re.search(rf" {name}\b", message), message
