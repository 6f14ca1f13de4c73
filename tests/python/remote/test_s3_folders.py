"""Markers and manifests on a store, which has no locks."""

import subprocess

from support import command, fails, numbered, rows, stook, write_parquet


def test_a_stopped_job_and_a_missing_part(s3, key, tmp_path):
    source, out = write_parquet(tmp_path / "in.parquet", numbered(100)), f"s3://{key}"
    stook("scan", source, output=f"{out}/", partition_by="k", columns="id,k=CAST(id % 2 AS string)")
    assert {row["k"] for row in rows(f"{out}/*/*.parquet")} == {"0", "1"}
    s3.files.delete_file(f"{key}/k=1/part-00000.parquet")
    assert "k=1/part-00000.parquet: it is missing" in fails("scan", f"{out}/*/*.parquet")

    s3.files.move(f"{key}/_manifest.scan.json", f"{key}/_unfinished.scan/start.json")
    for name in ["*/*.parquet", "k=0/"]:
        assert "was stopped" in fails("scan", f"{out}/{name}")
    assert "another job" in fails("pack", source, output=out, tokenizer="bytes", overwrite=True)
    assert "overwrite" in fails("dedup", source, output=f"{out}/")
    stook("dedup", source, output=f"{out}/", overwrite=True)
    assert rows(out) == numbered(100).to_pylist()


def test_two_jobs_at_once_never_both_write(s3, key, tmp_path):
    source = write_parquet(tmp_path / "in.parquet", numbered(100))
    for attempt in range(3):
        words = [command(job, source, output=f"s3://{key}/{attempt}/") for job in ("scan", "dedup")]
        both = [subprocess.Popen(own, stderr=subprocess.DEVNULL) for own in words]
        assert sorted(process.wait() for process in both) in ([0, 1], [1, 1])
