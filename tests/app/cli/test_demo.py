from collections import Counter

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from likewise.app.cli.demo import write_demo_pictures
from likewise.features.decoding.decode import decode
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS, DESCRIPTORS
from likewise.features.projection import Projection

SUBJECT, TINT = 0, 1


@pytest.fixture(scope="module")
def paths(demo_folder):
    return sorted(demo_folder.glob("*/*.jpg"))


@pytest.fixture(scope="module")
def vectors(paths):
    pictures = [decode(path.read_bytes()).pixels for path in paths]
    raw = {name: DESCRIPTORS[name].describe(pictures) for name in DEFAULT_DESCRIPTORS}
    projection = Projection.fit(raw)
    weights = np.repeat([DESCRIPTORS[name].weight for name in raw], list(projection.sizes.values()))
    weighted = projection.transform(raw) * weights
    return weighted @ np.linalg.svd(weighted, full_matrices=False).Vh[:60].T


def precision_at_class_size(vectors, labels):
    same = labels[:, None] == labels
    order = np.linalg.norm(vectors[:, None] - vectors, axis=2).argsort(axis=1)
    return np.take_along_axis(same, order, axis=1)[:, 1 : same[0].sum()].mean()


def test_every_subject_comes_in_every_tint_as_distinct_files(paths):
    counts = Counter((path.parent.name, path.stem.split("-")[TINT]) for path in paths)
    assert list(counts.values()) == [5] * 60
    assert len({path.read_bytes() for path in paths}) == 300


@pytest.mark.slow
def test_a_second_run_writes_the_same_bytes(paths, tmp_path):
    write_demo_pictures(tmp_path)
    assert all((tmp_path / path.parent.name / path.name).read_bytes() == path.read_bytes() for path in paths)


@pytest.mark.parametrize("notion", [SUBJECT, TINT], ids=["subject", "tint"])
@pytest.mark.slow
def test_each_notion_is_unsolved_at_first_and_can_be_learned(paths, vectors, notion):
    labels = np.array([path.stem.split("-")[notion] for path in paths])
    learned = LinearDiscriminantAnalysis().fit(vectors[::2], labels[::2])
    assert precision_at_class_size(vectors, labels) < 0.7
    assert precision_at_class_size(learned.transform(vectors[1::2]), labels[1::2]) > 0.9
