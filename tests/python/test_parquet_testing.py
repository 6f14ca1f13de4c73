"""Every file of apache/parquet-testing, where a copy lies beside the repository."""

import datetime as dt
import warnings

import capi
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import ROOT, fails, numbered, rows, stook, write_parquet

FOLDER = ROOT.parent / "shared/parquet-testing"
FILES = sorted(FOLDER.glob("*.parquet"))
if not FILES:
    warnings.warn(f"{FOLDER} is missing, so the parquet-testing files are left out", stacklevel=1)


def values(table):
    """As text, since Python's own types cannot hold every timestamp."""
    return [
        (name, column.combine_chunks().to_string(window=10**6, container_window=10**6, element_size_limit=10**6))
        for name, column in zip(table.column_names, table.columns, strict=True)
    ]


@pytest.mark.parametrize("path", [None, *FILES], ids=lambda path: path.stem if path else "our own")
def test_values_equal_pyarrows(path, tmp_path):
    path = path or write_parquet(tmp_path / "own.parquet", numbered(10))
    if "corrupt-checksum" in path.name:
        message = fails("scan", path)
        assert path.name in message and "checksum" in message.replace(path.name, "")
    elif path.stem == "incorrect_map_schema":
        assert rows(path) == [{"my_map": {"parent": "another", "name": "report"}}]
    elif path.stem == "int96_from_spark":
        micros = [1704141296123456, 1704070800000000, 253402225200000000, 1735599600000000, None, 9089380393200000000]
        assert capi.read(path).column(0).cast(pa.timestamp("us")).cast(pa.int64()).to_pylist() == micros
    elif path.stem == "large_string_map.brotli":
        assert [(batch.num_rows, batch.column(0).keys.nbytes >> 30) for batch in capi.scan(path)] == [(1, 1), (1, 1)]
    else:
        ours = capi.read(path)
        theirs = pq.ParquetFile(path).read()
        assert ours.equals(theirs) or values(ours) == values(theirs)
        assert stook("info", path)["rows"] == len(rows(path)) == ours.num_rows
        assert path.stem != "repeated_no_annotation" or ours.num_rows == 6


@pytest.mark.parametrize("use_dictionary", [False, True])
def test_an_int96_timestamp_never_wraps(use_dictionary, tmp_path):
    table = pa.table({"t": [None, dt.datetime(9999, 12, 31)]})
    path = write_parquet(
        tmp_path / "a.parquet",
        table,
        use_deprecated_int96_timestamps=True,
        store_schema=False,
        use_dictionary=use_dictionary,
    )
    assert "2261" in fails("scan", path)
