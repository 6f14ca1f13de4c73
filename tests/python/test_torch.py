"""`stook.torch`, beside Lance's own dataset."""

import io
import json

import lance
import lance.sampler
import lance.torch.data
import numpy as np
import pyarrow as pa
import pytest
import stook.torch
import torch
from PIL import Image
from stook.torch import Dataset, TensorDataset
from support import pack, write_parquet
from vectors import blobs, table_of

TABLE = table_of(blobs(100, 4), id=np.arange(100, dtype="u8"))


@pytest.fixture
def source(tmp_path):
    for start in range(0, 100, 25):
        write_parquet(tmp_path / f"in/{start:02}.parquet", TABLE[start : start + 25])
    return tmp_path / "in"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "options",
    [
        lambda _: {},
        lambda _: {"columns": ["vector"], "cache": True},
        lambda _: {"columns": {"id": "id + 1", "vector": "vector"}, "filter": "id >= 50"},
        lambda _: {"rank": 1, "world_size": 2, "shard_granularity": "batch"},
        lambda module: {"sampler": module.ShardedFragmentSampler(1, 2)},
        lambda module: {"sampler": module.ShardedBatchSampler(2, 3)},
        lambda module: {"sampler": module.FullScanSampler(), "to_tensor_fn": lambda rows, **own: [len(rows), len(own)]},
    ],
)
def test_batches_are_lances(options, source, tmp_path):
    lance.write_dataset(TABLE, tmp_path / "lance", max_rows_per_file=25)
    theirs = lance.torch.data.LanceDataset(tmp_path / "lance", 5, **options(lance.sampler))
    ours = Dataset(source, 5, **options(stook.torch))
    torch.testing.assert_close(list(ours), list(iter(theirs)), check_dtype=False)
    assert len(ours) == len(list(ours))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_share_the_rows(start, source):
    dataset = Dataset(source, 7, columns=["id"], shuffle=True, cache=True)
    first = next(iter(dataset))
    loader = torch.utils.data.DataLoader(dataset, batch_size=None, num_workers=2, multiprocessing_context=start)
    assert sorted(torch.cat(list(loader)).tolist()) == list(range(100)) and first.dtype == torch.int64


def test_epochs_and_states(source):
    first, second = (Dataset(source, size, columns=["id"], shuffle=True, samples=50) for size in (10, 4))
    zeroth = torch.cat(list(first)).tolist()
    first.set_epoch(1)
    seen = next(batches := iter(first)).tolist()
    second.load_state_dict(json.loads(json.dumps(first.state_dict())))
    second.set_epoch(1)
    assert torch.cat(list(second)).tolist() == (rest := torch.cat(list(batches)).tolist())
    assert sorted(seen + rest) == sorted(zeroth) and seen + rest != zeroth


def test_tokens(tmp_path):
    pack(write_parquet(tmp_path / "a.parquet", ["ab", "c"]), tmp_path / "shards")
    [batch] = Dataset(tmp_path / "shards", 1, seq_len=5, boundaries=True)
    assert batch["tokens"].tolist() == [[97, 98, 256, 99, 256]] and batch["cu_seqlens"].tolist() == [0, 3, 5]


def test_images_and_blobs(tmp_path):
    Image.new("L", (3, 2)).save(picture := io.BytesIO(), "png")
    table = pa.table({"image": [{"bytes": picture.getvalue(), "path": ""}] * 2, "n": [0, 1]})
    table = table.append_column(
        pa.field("film", pa.large_binary(), metadata={"lance-encoding:blob": "true"}),
        pa.array([b"ab", b"cde"], pa.large_binary()),
    )
    features = {"huggingface": json.dumps({"info": {"features": {"image": {"_type": "Image"}}}})}
    dataset = Dataset(write_parquet(tmp_path / "a.parquet", table.replace_schema_metadata(features)), 2, filter="n = 1")
    [batch] = dataset
    assert (
        batch["image"][0].size == (3, 2)
        and batch["_rowid"].tolist() == [1]
        and dataset.schema.names == table.column_names
    )
    assert (batch["film"][0].size(), batch["film"][0].seek(1), batch["film"][0].read()) == (3, 1, b"de")


def test_tensor_dataset():
    assert [batch.tolist() for batch in TensorDataset(np.arange(5), 2)] == [[0, 1], [2, 3], [4]]
