from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from likewise.features.descriptors.ccv import CCV
from likewise.features.descriptors.registry import DESCRIPTORS, NEURAL, descriptor_named
from likewise.features.errors import UnknownDescriptor
from tests.features.pictures import blotches
from tests.models import require_model


@pytest.fixture(params=DESCRIPTORS)
def descriptor(request):
    found = descriptor_named(request.param)
    assert found.name == request.param
    require_model(found.name)
    return found


@pytest.mark.parametrize("shape", [(1, 1), (1, 256), (256, 1), (2, 3), (256, 256)])
def test_vectors_are_finite_for_any_shape_and_for_one_colour(descriptor, shape):
    noise = np.random.default_rng(0).integers(0, 256, (*shape, 3), dtype=np.uint8)
    # A network gets the same square of one colour from any shape.
    plain = [] if descriptor.name in NEURAL and shape != (1, 1) else [0, 255]
    vectors = descriptor.describe([noise, *(np.full_like(noise, level) for level in plain)])
    assert (vectors.shape, vectors.dtype) == ((1 + len(plain), descriptor.size), np.float32)
    assert np.isfinite(vectors).all()


def test_an_empty_batch_gives_no_rows(descriptor):
    assert descriptor.describe([]).shape == (0, descriptor.size)


def test_read_only_and_strided_pixels_give_the_same_vector(descriptor):
    read_only = blotches()
    read_only.flags.writeable = False
    vectors = descriptor.describe([blotches(), read_only, np.asfortranarray(blotches())])
    assert (vectors == vectors[0]).all()


@pytest.mark.parametrize("pixels", [blotches()[..., 0], blotches()[:0], blotches() / 255])
def test_arrays_that_are_no_pixels_are_refused(descriptor, pixels):
    with pytest.raises(ValueError, match="uint8 pixels"):
        descriptor.describe([pixels])


def test_threads_get_the_vectors_of_one_batch(descriptor):
    pictures = [blotches(seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        rows = list(pool.map(lambda pixels: descriptor.describe([pixels]), pictures))
    assert np.array_equal(np.vstack(rows), descriptor.describe(pictures))


def test_a_slightly_cropped_picture_is_nearer_than_another(descriptor):
    picture, cropped, other = descriptor.describe([blotches(1), blotches(1)[1:, 1:], blotches(2)])
    assert np.linalg.norm(picture - cropped) < np.linalg.norm(picture - other)


def test_the_fingerprint_follows_what_shapes_the_raw_vector():
    assert replace(CCV, revision=CCV.revision + 1).fingerprint != CCV.fingerprint
    assert replace(CCV, settings=(4, 1)).fingerprint != CCV.fingerprint
    assert replace(CCV, weight=2.0, components=5).fingerprint == CCV.fingerprint


def test_the_fingerprints_of_stored_vectors_stay():
    assert {DESCRIPTORS[name].fingerprint for name in ("ccv", "histogram", "haralick", "hog", "facet")} == {
        "hog-4a927a77",
        "histogram-9dd7ae63",
        "facet-f60641ab",
        "haralick-ab496d69",
        "ccv-038f2a33",
    }
    assert DESCRIPTORS["dinov2-fast"].fingerprint == "dinov2-fast-d57880c5"


def test_an_unknown_name_is_answered_with_the_known_ones():
    with pytest.raises(UnknownDescriptor, match=r"'sift'.*ccv, histogram"):
        descriptor_named("sift")
