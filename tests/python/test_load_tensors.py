"""The loader's tensors, and its rows of token shards."""

import resource

import capi
import numpy as np
import pyarrow as pa
import pytest
from capi import Failure, Loader, open_dataset
from layouts import flat, sequences, shards
from support import EOS, fails, pack, parse_lines, rows, run, write_parquet

LAYOUTS = ["megatron", "raw", "litgpt", "llmc"]


def first_batch(source, **options):
    return next(iter(Loader(source, **options)))


def packed(folder, texts, **options):
    pack(write_parquet(folder.with_suffix(".parquet"), texts), folder, **options)
    return folder


@pytest.mark.parametrize("kind", ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "f2", "f4", "f8", "?"])
@pytest.mark.parametrize("shape", [(), (3,), (2, 3)])
def test_matrices_come_back(kind, shape):
    matrix, name = np.random.default_rng(0).integers(0, 3, (9, *shape)).astype(kind), "vector" if shape else "value"
    tensors = [batch.tensor(name) for batch in Loader(capi.from_dlpack(matrix), batch_size=4)]
    np.testing.assert_array_equal(np.concatenate(tensors), matrix, strict=True)
    assert np.shares_memory(tensors[1], matrix) == (not tensors[1].flags.writeable) == (kind != "?")
    batch = first_batch(capi.from_dlpack(matrix, with_row_id=True), batch_size=5, shuffle=True)
    out = np.zeros_like(matrix[:5])
    assert batch.fill(name, out) == out.nbytes and (out == matrix[batch.tensor("_rowid")]).all()


def test_a_sliced_list_gives_its_own_values(tmp_path):
    matrix = np.arange(60, dtype="f4").reshape(10, 2, 3)
    lists = pa.FixedSizeListArray.from_arrays(pa.array(matrix.ravel()), 6)
    table = pa.table({"list": lists, "shaped": pa.FixedShapeTensorArray.from_numpy_ndarray(matrix)})[3:]
    for source in [capi.from_batches(table), write_parquet(tmp_path / "a.parquet", table)]:
        batch = list(Loader(source, batch_size=4))[1]
        np.testing.assert_array_equal(batch.tensor("list"), matrix[7:].reshape(3, 6), strict=True)
        np.testing.assert_array_equal(batch.tensor("shaped"), matrix[7:], strict=True)


def test_npy_files_shuffle_by_row(tmp_path):
    np.save(tmp_path / "a.npy", matrix := np.arange(3000.0).reshape(1000, 3))
    loader = Loader(open_dataset(tmp_path / "a.npy", with_row_id=True), batch_size=300, shuffle=True)
    assert all((batch.tensor("vector") == matrix[batch.tensor("_rowid")]).all() for batch in loader)
    assert loader.report()["code_path"] == "rows"


def test_what_is_no_tensor_stays_arrow():
    table = pa.table({"text": ["a", "b"], "gaps": [1, None], "big": pa.array([1, 2**63], pa.uint64())})
    batch = first_batch(capi.from_batches(table), batch_size=2)
    for name, problem in [("text", "it is string"), ("gaps", "nulls"), ("big", "keep_uint64"), ("other", "gaps")]:
        with pytest.raises(Failure, match=f'"{name}".*{problem}'):
            batch.tensor(name)
    assert batch.arrow() == table.to_batches()[0]
    assert first_batch(capi.from_batches(table), batch_size=2, keep_uint64=True).tensor("big").tolist() == [1, 2**63]
    with pytest.raises(Failure, match="contiguous"):
        capi.from_dlpack(np.zeros((4, 4)).T)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["u16", "u32"])
@pytest.mark.parametrize("has_manifest", [True, False])
def test_rows_of_every_layout(layout, dtype, has_manifest, documents, tmp_path):
    folder = packed(tmp_path / "out", documents[:400], layout=layout, dtype=dtype, shard_tokens=3000)
    stored = [flat(shard) for shard in shards(folder, layout)]
    if not has_manifest:
        (folder / "manifest.tokens.json").unlink()
    for stride, kind in [(33, "int64"), (32, "int32")]:
        expected = np.array([ids[n : n + 33] for ids in stored for n in range(0, len(ids) - 32, stride)], kind)
        options = {"seq_len": 33, "stride": stride, "token_type": kind, "batch_size": 50, "shuffle": True}
        loader, seen = Loader(open_dataset(folder, with_row_id=True), **options), []
        for batch in loader:
            seen += (ids := batch.tensor("_rowid")).tolist()
            np.testing.assert_array_equal(batch.tensor("tokens"), expected[ids], strict=True)
            batch.fill("tokens", out := np.zeros_like(expected[ids]))
            assert out.tolist() == batch.arrow()["tokens"].to_pylist() == expected[ids].tolist()
        assert sorted(seen) == list(range(len(expected))) != seen
        assert loader.report()["remainder_tokens"] == sum((len(ids) - 33) % stride for ids in stored)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_boundaries(layout, tmp_path):
    folder = packed(tmp_path / "out", ["ab", "cdefg", "hi"], layout=layout, shard_tokens=12)
    batch = first_batch(folder, seq_len=6, batch_size=2, boundaries=True)
    assert batch.tensor("position_ids").tolist() == [[0, 1, 2, 0, 1, 2], [0, 1, 2, 0, 1, 2]]
    np.testing.assert_array_equal(batch.tensor("cu_seqlens"), np.int32([0, 3, 6, 9, 12]), strict=True)


def test_best_fit_brings_its_lengths(tmp_path):
    folder = packed(tmp_path / "out", ["abcde", "fgh", "i"], packing="best_fit", seq_len=8)
    batch = first_batch(folder, batch_size=2).arrow()
    assert flat(batch["tokens"].to_pylist()) == flat(sequences(folder))
    assert sorted(batch["length"].to_pylist()) == [4, 8]
    assert "rows of 8" in fails("load", folder, seq_len=4, code=2)


def test_bare_ids_and_scans_of_packs(tmp_path):
    np.arange(10, dtype="<u2").tofile(tmp_path / "train.bin")
    assert "format=tokens" in fails("load", tmp_path / "train.bin", seq_len=4)
    bare = open_dataset(tmp_path / "train.bin", format="tokens")
    assert first_batch(bare, seq_len=4, batch_size=9).tensor("tokens").tolist() == [[0, 1, 2, 3], [4, 5, 6, 7]]
    assert first_batch(bare, seq_len=4, boundaries=True, eos=1).tensor("position_ids").tolist() == [[0, 1, 0, 1]]
    assert rows(packed(tmp_path / "out", ["a", "bc"])) == [{"tokens": [97, EOS]}, {"tokens": [98, 99, EOS]}]


def test_mixed_packs(tokenizer_files, tmp_path):
    a, b = (packed(tmp_path / name, [name * 99]) for name in "ab")
    batch = first_batch([a, b], weights=[2, 1], seq_len=2, batch_size=6)
    assert bytes(batch.tensor("tokens")[:, 0].tolist()) == b"abaaba"
    other = packed(tmp_path / "c", ["c"], tokenizer=tokenizer_files["gpt2"])
    assert "unlike tokenizers" in fails("load", a, other, weights="1,1", seq_len=2, code=2)


def test_more_shards_than_descriptors_and_a_short_one(tmp_path):
    folder = packed(tmp_path / "out", ["abc"] * 200, shard_tokens=4)
    process = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))}
    assert len(parse_lines(run("load", folder, seq_len=4, shuffle=True, process=process).stdout)) == 200
    (folder / "tokens_00100.bin").write_bytes(b"ab")
    assert "tokens_00100.bin" in fails("load", folder, seq_len=4)
