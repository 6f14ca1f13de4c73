"""A JSON value never changes because of its neighbours, in any job or format."""

import csv
import io
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import stook as library
from support import as_ids, fails, pack, pack_fails, rows, run, stook, write, write_parquet

NAN = float("nan")
FORMATS = ["jsonl", "parquet", "arrow"]


def lines(path, values):
    return write(path, "".join(json.dumps(value) + "\n" for value in values))


def through(source, tmp_path, format, **options):
    output = tmp_path / f"through.{format}"
    stook("scan", source, output=output, overwrite=True, **options)
    return output


def packed(source, tmp_path, **options):
    pack(source, tmp_path / "pack", overwrite=True, **options)
    return [row["tokens"] for row in rows(tmp_path / "pack")]


@pytest.mark.parametrize("other", [NAN, 1984, True, 2**100])
def test_a_string_is_packed_as_it_is_whatever_else_its_column_holds(other, tmp_path):
    texts = ["one\ntwo", '"quoted"', "12"]
    source = lines(tmp_path / "a.jsonl", [*({"text": text, "n": 1} for text in texts), {"text": other, "n": 0}])
    for route in [source, through(source, tmp_path, "parquet"), through(source, tmp_path, "arrow")]:
        assert packed(route, tmp_path, filter="n = 1") == as_ids(texts)
        assert packed(route, tmp_path, columns="text", limit=3) == as_ids(texts)
        assert packed(route, tmp_path, columns="text=text || ''", limit=3) == as_ids(texts)
        assert packed(route, tmp_path) == as_ids([*texts, None if other is NAN else json.dumps(other)])


def test_other_readers_see_the_strings_of_a_mixed_column_unchanged(tmp_path):
    source = lines(tmp_path / "a.jsonl", [{"text": "one\ntwo"}, {"text": 1984}])
    assert pq.read_table(through(source, tmp_path, "parquet"))["text"].to_pylist() == ["one\ntwo", "1984"]
    assert pa.table(library.scan(str(source)))["text"].to_pylist() == ["one\ntwo", "1984"]
    source = lines(tmp_path / "a.jsonl", [{"text": "one\ntwo"}, {"text": 1984}, {"text": "true"}])
    cells = csv.reader(io.StringIO(through(source, tmp_path, "csv").read_text()))
    assert list(cells) == [["text"], ["one\ntwo"], ["1984"], ["true"]]
    assert stook("info", source)["schema"][0]["type"] == "mixed"
    report = stook("sample", source, ratios=1, output=tmp_path / "sample", output_format="parquet")
    assert report["subsets"][0]["size"] == len("one\ntwo1984true")


def test_nan_is_a_number_among_numbers_and_null_among_anything_else(tmp_path):
    values = [{"lang": "en", "tags": ["a"], "ok": True, "x": 1}, {"lang": NAN, "tags": NAN, "ok": NAN, "x": NAN}]
    source = lines(tmp_path / "a.jsonl", values)
    assert rows(source, filter="lang = 'en'") == values[:1]
    assert json.dumps(rows(source)[1]) == '{"lang": null, "tags": null, "ok": null, "x": NaN}'
    assert rows(source, schema="lang string, x int32")[1] == {"lang": None, "x": None}


def test_no_string_is_taken_for_a_stand_in(tmp_path):
    values = [{"a": "\0\uffffNaN", "b": [{"c": -float("inf")}, 1]}, {"a": "NaN", "b": {"c": [NAN, "NaN"]}}]
    source = lines(tmp_path / "a.jsonl", values)
    for format in FORMATS:
        assert json.dumps(rows(through(source, tmp_path, format))) == json.dumps(values)


@pytest.mark.parametrize(
    "values",
    [
        [{"spans": [[0, 4, "Kind"]]}],
        [{"id": 2**100 + 1}, {"id": 1}],
        [{"id": 2**53 + 1}, {"id": 0.5}],
        [{"id": 2**64 - 1}, {"id": -1}],
        [{"id": 1}, {"id": "1"}, {"id": "x"}, {"id": [1]}, {"id": {"a": "1"}}, {"id": None}],
        [{"info": {f"key {n}": n}} for n in range(500)],
        [{"metadata": {}, "deep": [{"in": {}}]}] * 3,
    ],
    ids=lambda values: json.dumps(values[0])[:30],
)
def test_values_come_back_through_every_format_and_from_any_files(values, tmp_path):
    source = lines(tmp_path / "a.jsonl", values)
    for number, value in enumerate(values[:10]):
        lines(tmp_path / "apart" / f"{number}.jsonl", [value])
    if len(values) <= 10:
        assert json.dumps(rows(tmp_path / "apart")) == json.dumps(values)
    for format in FORMATS:
        assert json.dumps(rows(through(source, tmp_path, format))) == json.dumps(values)


def test_a_mixed_column_joins_typed_files(tmp_path):
    mixed = [{"id": 1}, {"id": "x"}]
    stook("scan", lines(tmp_path / "a.jsonl", mixed), output=tmp_path / "in/a.parquet")
    write_parquet(tmp_path / "in/b.parquet", pa.table({"id": [2]}))
    write_parquet(tmp_path / "in/c.parquet", pa.table({"id": ["3"]}))
    assert rows(tmp_path / "in") == [*mixed, {"id": 2}, {"id": "3"}]
    assert rows(tmp_path / "in", filter="id > 1") == [{"id": 2}]
    assert rows(tmp_path / "in", filter="id = '3'") == [{"id": "3"}]


def test_a_float_in_another_file_never_rounds_an_integer(tmp_path):
    write_parquet(tmp_path / "a.parquet", pa.table({"id": [2**53 + 1]}))
    write_parquet(tmp_path / "b.parquet", pa.table({"id": [0.5]}))
    assert 'a.parquet: column "id": other files make it float64' in fails("scan", tmp_path)
    assert rows(tmp_path, schema="id float64") == [{"id": 2.0**53}, {"id": 0.5}]


def test_expressions_on_mixed_columns(tmp_path):
    values = [1, 2.5, "x", "7", True, 2**100 + 1, 2**100, {"url": "a", "n": {"m": 3}}]
    source = lines(tmp_path / "a.jsonl", [{"v": value} for value in values])
    for condition, kept in {
        "v = 1": [1],
        "v BETWEEN 2 AND 8": [2.5],
        "v + 1 = 2": [1],
        "v IN ('x', '7')": ["x", "7"],
        "v": [True],
        f"v = {2**100 + 1}": [2**100 + 1],
        "v.url = 'a' AND v['n'].m = 3": values[-1:],
    }.items():
        assert json.dumps([row["v"] for row in rows(source, filter=condition)]) == json.dumps(kept), condition
    assert rows(source, columns="n=v.n")[-2:] == [{"n": None}, {"n": {"m": 3}}]


def test_a_list_is_no_document(tmp_path):
    source = lines(tmp_path / "a.jsonl", [{"text": "a", "n": 1}, {"text": ["b"], "n": 1}])
    for options in [{}, {"filter": "n = 1"}]:
        assert 'line 2: field "text" is a list, not text' in pack_fails(source, tmp_path / "out", **options)


def test_each_line_an_array(tmp_path):
    chats = [[{"role": "user", "text": "a" * size}, {"role": "bot", "text": "b"}] for size in [5000, 1] * 3]
    assert rows(lines(tmp_path / "a.jsonl", chats)) == [{"value": chat} for chat in chats]
    assert rows(lines(tmp_path / "one.json", chats[:1])) == chats[0]


def test_the_field_that_holds_the_rows(tmp_path):
    data = [{"text": "a]"}, {"text": 'b"}', "data": [1]}]
    document = {"version": 1, "note": '"data": [', "old": {"data": [{"text": "no"}]}, "data": data, "z": []}
    wanted = [{"text": "a]", "data": None}, data[1]]
    for indent in [None, 2]:
        source = write(tmp_path / "a.json", json.dumps(document, indent=indent))
        assert rows(source, field="data") == wanted
        assert rows(source, field="old.data") == [{"text": "no"}]
    assert rows(lines(tmp_path / "pages.jsonl", [document] * 2), field="data") == wanted * 2
    source = lines(tmp_path / "a.json", [{"version": 1, "data": data}])
    assert "field=data" in pack_fails(source, tmp_path / "out")
    assert "field=data" in fails("scan", source, columns="text", code=2)
    assert '"rows" is not in the document' in fails("scan", source, field="rows")
    assert '"version" holds no list' in fails("scan", source, field="version")


@pytest.mark.parametrize("orient", ["columns", "index", "split"])
def test_a_pandas_table_is_not_one_row(orient, tmp_path):
    table = pa.table({"text": ["a", "b"], "n": [1, 2]}).to_pandas()
    source = write(tmp_path / "a.json", table.to_json(orient=orient))
    for message in [fails("scan", source), pack_fails(source, tmp_path / "out")]:
        assert "pandas" in message and 'orient="records"' in message


def test_text_in_one_input_and_content_in_another(tmp_path):
    write_parquet(tmp_path / "in/a.parquet", ["a"])
    write_parquet(tmp_path / "in/b.parquet", ["b"], column="content")
    for options in [{}, {"filter": "true"}]:
        assert "columns='text=coalesce(text, content)'" in pack_fails(tmp_path / "in", tmp_path / "out", **options)
    assert packed(tmp_path / "in", tmp_path, columns="text=coalesce(text, content)") == as_ids("ab")


def test_csv_texts_that_look_like_numbers(tmp_path):
    source = write(tmp_path / "a.csv", "text,n\n1.50,1\n1e3,1\n1.5,1\n1e3,2\n")
    texts = ["1.50", "1e3", "1.5", "1e3"]
    assert packed(source, tmp_path) == as_ids(texts)
    assert packed(source, tmp_path, filter="n = 1") == as_ids(texts[:3])
    assert packed(source, tmp_path, columns="content=text") == as_ids(texts)
    assert [json.loads(line)["text"] for line in run("dedup", source).stdout.splitlines()] == texts[:3]
    stook("sample", source, ratios=1, names="all", output=tmp_path / "sample")
    assert [row["text"] for row in rows(tmp_path / "sample/a_all.jsonl")] == texts


def random_value(rng, depth=0):
    """Without NaN, which is null among some neighbours."""
    makers = [
        lambda: None,
        lambda: rng.random() < 0.5,
        lambda: rng.randrange(-5, 5),
        lambda: rng.choice([2**53 + 1, 2**63, -(2**63) - 1, 10**40 + 1]),
        lambda: rng.choice([0.5, -1e300, float("inf")]),
        lambda: rng.choice(["", "a", "é\n", '"b"', "1", "null", "[1]", "NaN", " 2 ", "\\"]),
        lambda: [random_value(rng, depth + 1) for _ in range(rng.randrange(3))],
        lambda: {key: random_value(rng, depth + 1) for key in rng.sample("abc", rng.randrange(3))},
    ]
    return rng.choice(makers[: 6 if depth > 2 else 8])()


def essence(value):
    """A missing key is a null one, and 1.0 is 1; but neither is `True` or "1"."""
    if isinstance(value, dict):
        return {key: essence(own) for key, own in value.items() if own is not None}
    if isinstance(value, list):
        return [essence(own) for own in value]
    return ("bool", value) if isinstance(value, bool) else value


@pytest.mark.parametrize("seed", range(12))
def test_drifting_and_mixed_rows_come_back_from_every_job_and_format(seed, tmp_path):
    rng = random.Random(seed)
    usual = {f"c{n}": random_value(rng) for n in range(4)}
    values = []
    for number in range(400):
        if number > 100 and rng.random() < 0.02:
            usual[f"c{rng.randrange(6)}"] = random_value(rng)
        values.append({"n": number, "text": f"row {number}" if number % 97 != 96 else number} | usual)
    cuts = [0, *sorted(rng.sample(range(400), 2)), 400]
    for number in range(3):
        lines(tmp_path / "in" / f"{number}.jsonl", values[cuts[number] : cuts[number + 1]])
    source, wanted, early = tmp_path / "in", essence(values), {"infer_bytes": "1KiB"}

    assert essence(rows(source, **early)) == wanted
    for format in FORMATS:
        for job, options in {"scan": {"file_size": "8KiB"}, "dedup": {}, "sample": {"ratios": 1}}.items():
            output = tmp_path / f"{job} {format}"
            stook(job, source, output=output, output_format=format, **options, **early)
            assert essence(rows(output)) == wanted, (job, format)
    stook("info", source, output=tmp_path / "plan.json", **early)
    for task in range(3):
        stook("scan", tmp_path / "plan.json", output=tmp_path / "planned", task=f"{task}/3")
        stook("scan", source, output=tmp_path / "unplanned", task=f"{task}/3", **early)
    assert essence(rows(tmp_path / "planned")) == wanted
    assert essence(rows(tmp_path / "unplanned")) == wanted
    loaded = [json.loads(line) for line in run("load", source, batch_size=7, **early).stdout.splitlines()]
    assert essence([row | {"_step": None} for row in loaded]) == wanted
    assert packed(source, tmp_path, filter="n >= 0", **early) == as_ids([str(row["text"]) for row in values])
