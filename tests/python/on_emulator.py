"""A matrix on the card. The emulator's memory is the host's, so an array can claim to be there."""

import ctypes as c

import capi
import numpy as np
import pytest
from vectors import blobs, matrix_of

DEVICE_TYPE_OFFSET, CUDA = 40, 2


class OnCard:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        capsule = self.array.__dlpack__(**options)
        c.c_int32.from_address(capi.capsule_pointer(capsule, capi.CAPSULE) + DEVICE_TYPE_OFFSET).value = CUDA
        return capsule


@pytest.mark.parametrize("item", ["f2", "f4", "f8", "i1", "u1"])
def test_a_matrix_on_the_card(item):
    rows = (blobs(300, 6) * 9 + 50).astype(item)
    dataset = capi.from_dlpack(OnCard(rows))
    model, report = capi.cluster(dataset, clusters=3, sample_rate=3, metric="cosine")
    assert "emulator" in report["code_path"]
    assert (model.centroids == capi.cluster(rows, clusters=3, sample_rate=3, metric="cosine")[0].centroids).all()
    for options in [{}, {"samples": 5}, {"keep": "vector"}, {"device": "cpu"}]:
        assert (
            capi.assign(dataset, model, **options)[0].to_pylist() == capi.assign(rows, model, **options)[0].to_pylist()
        )
    np.testing.assert_array_equal(matrix_of(capi.read(dataset)["vector"]), rows)
