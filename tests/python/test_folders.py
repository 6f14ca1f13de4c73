"""Other tools' folders: those that describe themselves, those of several formats, and bare token files."""

import gzip
import json
import random

import datasets
import numpy as np
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from support import fails, json_lines, numbered, parse_lines, rows, run, stook, write, write_parquet

TEXTS = ["a", "b", "c"]


def texts(*inputs, **options):
    return [row["text"] for row in rows(*inputs, **options)]


@pytest.mark.parametrize("notes", ["stats.csv", "stats.tsv", "stats.jsonl", "a/stats.csv"])
def test_shards_beside_notes(notes, tmp_path):
    for number, text in enumerate(TEXTS):
        write(tmp_path / f"c4-{number}.json.gz", gzip.compress(json_lines([text])))
    write(tmp_path / notes, '{"shard": 1}\n' * 20)
    done = run("scan", tmp_path)
    assert parse_lines(done.stdout) == [{"text": text} for text in TEXTS] and notes.encode() in done.stderr


def test_data_beside_settings_and_copies(tmp_path):
    write(tmp_path / "a/data.csv", "text\na\n")
    write(tmp_path / "a/tokenizer.json", json.dumps({"vocab": list(range(9999))}))
    write(tmp_path / "a/config.json", '{"a": 1}')
    write(tmp_path / "a/README.txt", "word " * 999)
    assert texts(tmp_path / "a") == ["a"]
    write_parquet(tmp_path / "b/data.parquet", ["a"])
    for number in range(2):
        write(tmp_path / f"b/data{number}.csv", "text\n" + "b\n" * 999)
    assert texts(tmp_path / "b") == ["a"]


@pytest.mark.parametrize("names", [["data.json"], ["a.txt", "b.txt", "c.txt"]])
def test_an_unclear_folder_is_refused(names, tmp_path):
    write(tmp_path / "stats.csv", "n\n1\n")
    for name in names:
        write(tmp_path / name, json_lines(TEXTS * 99))
    assert "choose one kind with format" in fails("scan", tmp_path, code=2)


def test_a_saved_dataset(tmp_path):
    folder = tmp_path / "saved"
    datasets.Dataset.from_dict({"text": TEXTS}).save_to_disk(folder, num_shards=2)
    datasets.load_from_disk(folder).map(lambda row: {"text": row["text"].upper()})
    [cache] = folder.glob("cache-*.arrow")
    assert texts(folder) == texts(folder / "*.arrow") == texts(tmp_path) == TEXTS
    assert stook("info", folder)["ignored_files"] == 1
    assert texts(cache) == texts(folder / "cache-*") == ["A", "B", "C"]
    assert cache.name in fails("scan", *folder.glob("*.arrow"), code=2)
    assert "option split" in fails("scan", folder, split="test", code=2)
    (folder / "data-00001-of-00002.arrow").unlink()
    assert "data-00001-of-00002.arrow: it is missing" in fails("scan", folder)


def test_a_saved_dict_of_splits(tmp_path):
    def saved(name, *splits):
        parts = {split: datasets.Dataset.from_dict({"text": [split]}) for split in splits}
        datasets.DatasetDict(parts).save_to_disk(tmp_path / name)
        return tmp_path / name

    folder = saved("usual", "train", "test")
    datasets.load_from_disk(folder).map(lambda row: {"text": "mapped"})
    assert texts(folder) == texts(folder / "train") == ["train"]
    assert b'"test"' in run("scan", folder).stderr
    assert texts(folder, split="test") == texts(folder / "test") == ["test"]
    assert texts(folder / "*/*.arrow") == ["test", "train"]
    assert '"test"' in fails("scan", folder, split="dev", code=2)
    assert texts(saved("one", "dev")) == ["dev"]
    assert "choose one with split" in fails("scan", saved("two", "dev", "test"), code=2)


def by_id(found):
    return sorted(found, key=lambda row: row["id"])


@pytest.mark.parametrize("seed", range(3))
def test_a_delta_table_gives_its_live_rows(seed, tmp_path):
    rng = random.Random(seed)
    keys = ["12", "13"] if seed else ["a b", "c/d%", None]

    def more(start):
        return numbered(20, start).append_column("k", pa.array(rng.choices(keys, k=20), pa.string()))

    write_deltalake(tmp_path, more(0), partition_by=["k"])
    for step in range(1, 7):
        write_deltalake(tmp_path, more(20 * step), mode="overwrite" if step == 2 else "append")
        table = DeltaTable(tmp_path)
        table.delete(f"id % 7 = {rng.randrange(7)}")
        if step == 3:
            table.optimize.compact()
        if step == 4:
            table.create_checkpoint()
            for old in tmp_path.glob("_delta_log/*.json"):
                if int(old.stem) < table.version():
                    old.unlink()
        live = by_id(DeltaTable(tmp_path).to_pyarrow_table().to_pylist())
        assert by_id(rows(tmp_path)) == live
    assert by_id(rows(tmp_path / "*/*.parquet")) == live
    if seed:
        assert [row["id"] for row in by_id(rows(tmp_path / "k=12"))] == [row["id"] for row in live if row["k"] == "12"]


@pytest.mark.parametrize(
    ("action", "says"),
    [
        ({"add": {"path": "a.parquet", "deletionVector": {"storageType": "u"}}}, "deletion vector"),
        ({"add": {"path": "file:/elsewhere/a.parquet"}}, "outside"),
        ({"add": {"path": "gone.parquet"}}, "gone.parquet is missing"),
        ({"metaData": {"configuration": {"delta.columnMapping.mode": "name"}}}, "other names"),
        ({"metaData": {"partitionColumns": ["k"]}}, "partition"),
        ({"protocol": {"minReaderVersion": 3, "readerFeatures": ["v2Checkpoint"]}}, "v2Checkpoint"),
        (None, "lacks version 1"),
    ],
)
def test_a_delta_table_that_its_files_do_not_tell(action, says, tmp_path):
    write_deltalake(tmp_path, numbered(3))
    write(tmp_path / f"_delta_log/{1 if action else 2:020}.json", json.dumps(action))
    message = fails("scan", tmp_path)
    assert "Delta" in message and says in message


@pytest.mark.parametrize(
    ("kind", "note"),
    [
        ("Iceberg", "metadata/00001-9f2c.metadata.json"),
        ("Iceberg", "metadata/v1.gz.metadata.json"),
        ("Hudi", ".hoodie/hoodie.properties"),
        ("Hudi", "data/.hoodie_partition_metadata"),
    ],
)
def test_iceberg_and_hudi_are_refused(kind, note, tmp_path):
    write_parquet(tmp_path / "table/data/a.parquet", TEXTS)
    write(tmp_path / "table/metadata/about.json", "{}")
    assert texts(tmp_path / "table") == TEXTS
    write(tmp_path / "table" / note, "{}")
    for name in ["table", "table/**/*.parquet", "."]:
        assert kind in fails("scan", tmp_path / name)


def ids(*inputs, **options):
    return [id for row in rows(*inputs, **options) for id in row["tokens"]]


def test_bare_ids_in_npy_files(tmp_path):
    values = np.random.default_rng(1).integers(50_000, size=6000)
    for number, half in enumerate(np.split(values.astype("<u2"), 2)):
        write(tmp_path / f"bare/part-{number}-00000.npy", half.tobytes())
        write(tmp_path / f"bare/part-{number}-00000.csv.gz", gzip.compress(b"0,3000,id,source,1\n"))
    assert ids(tmp_path / "bare/part-0-00000.npy", format="tokens") == values[:3000].tolist()
    for name in ["bare", "bare/*.npy", "."]:
        assert ids(tmp_path / name, format="tokens") == values.tolist()
    for dtype in ["<u2", "<u4", "<i8"]:
        np.save(tmp_path / "real.npy", values.astype(dtype))
        assert ids(tmp_path / "real.npy", format="tokens") == values.tolist()
    for wrong in [values.astype("f4"), values.reshape(2, -1), values.astype(">u2")]:
        np.save(tmp_path / "real.npy", wrong)
        assert "without format" in fails("scan", tmp_path / "real.npy", format="tokens")


@pytest.mark.parametrize("name", ["train.bin", "train.npy", "train.ds"])
@pytest.mark.parametrize("vocabulary", [10, 50_257, 262_144])
def test_the_width_of_bare_ids(vocabulary, name, tmp_path):
    values = np.random.default_rng(1).integers(vocabulary, size=3000)
    path = write(tmp_path / name, values.astype("<u4").tobytes())
    write(tmp_path / "train.ds.index", np.array([3000], "<u8").tobytes())
    assert "id_bits=32" in fails("scan", path, format="tokens")
    assert ids(path, format="tokens", id_bits=32) == ids(path, id_bits=32) == values.tolist()
    if name != "train.ds":
        assert ids(path, format="tokens", id_bits=16) == values.astype("<u4").view("<u2").tolist()
    write(path, values.astype("<u2").tobytes())
    assert ids(path, format="tokens") == values.astype("<u2").tolist()
    assert vocabulary == 10 or "id_bits=16" in fails("scan", path, id_bits=32)


def test_id_bits_is_checked(tmp_path):
    assert "16 or 32" in fails("scan", write(tmp_path / "a.bin", bytes(8)), id_bits=8, code=2)
    assert "token files" in fails("scan", write_parquet(tmp_path / "a.parquet", TEXTS), id_bits=32, code=2)
