"""Matrices for the vector tests, and brute force in f64."""

import numpy as np
import pyarrow as pa


def blobs(rows, dim, count=20, seed=0, spread=0.3):
    rng = np.random.default_rng(seed)
    return (
        rng.normal(size=(count, dim))[rng.integers(count, size=rows)] + spread * rng.normal(size=(rows, dim))
    ).astype("f4")


def table_of(matrix, **columns):
    return pa.table({"vector": pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1]), **columns})


def matrix_of(column):
    return column.combine_chunks().flatten().to_numpy().reshape(len(column), -1)


def unit(rows):
    rows = rows.astype("f8")
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype("f4")


def costs(rows, centroids, metric="l2"):
    rows, centroids = rows.astype("f8"), centroids.astype("f8")
    return -rows @ centroids.T if metric == "dot" else np.array([((centroids - row) ** 2).sum(1) for row in rows])


def assert_nearest(rows, centroids, chosen, metric="l2"):
    """Returns the costs. A choice may differ from the best only by the rounding of an f32 sum."""
    every = costs(rows, centroids, metric)
    own, best = every[np.arange(len(rows)), chosen], every.min(1)
    size = best
    if metric == "dot":
        sizes = np.abs(rows.astype("f8")) @ np.abs(centroids.astype("f8")).T
        size = np.maximum(sizes[np.arange(len(rows)), chosen], sizes[np.arange(len(rows)), every.argmin(1)])
    assert (own - best <= 2e-6 * size).all()
    return own


def assert_exact(rows, model, result, metric="l2"):
    rows, partitions = unit(rows) if metric == "cosine" else rows, result["partition"].to_numpy()
    own = assert_nearest(rows, model.centroids, partitions, metric)
    if metric != "dot":
        with np.errstate(over="ignore"):
            np.testing.assert_allclose(result["distance"].to_numpy(), own.astype("f4"), rtol=1e-5, atol=1e-37)
    residuals = rows if metric == "dot" else rows - model.centroids[partitions]
    for space, words in enumerate(model.codebook):
        assert_nearest(np.split(residuals, len(model.codebook), 1)[space], words, matrix_of(result["code"])[:, space])
    return residuals
