from pathlib import Path

import numpy as np
import pytest

from likewise.app.ingest.folders.read import in_groups
from likewise.app.ingest.folders.scan import FoundFile
from likewise.features.decoding.decode import decode, encode_jpeg
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS, DESCRIPTORS
from likewise.features.duplicates.candidates import sketch
from likewise.features.errors import UndecodableImage
from tests.features.pictures import blotches


def test_files_analysed_together_are_as_if_described_here_one_by_one(library):
    contents = [encode_jpeg(blotches(0, 300, 400)), b"no picture", encode_jpeg(blotches(1))]
    first, refused, last = library.uploads.analyser.analyse_together(contents, DEFAULT_DESCRIPTORS)
    assert refused is None
    for analysis, content in zip([first, last], contents[::2], strict=True):
        pixels = decode(content).pixels
        assert (analysis.thumbnail, analysis.sketch) == (encode_jpeg(pixels), sketch(pixels))
        for descriptor in map(DESCRIPTORS.get, DEFAULT_DESCRIPTORS):
            expected = descriptor.describe([pixels])[0]
            np.testing.assert_allclose(analysis.vectors[descriptor.fingerprint], expected, 1e-3, 1e-7)


@pytest.mark.parametrize("crashes", [False, True])
def test_a_bad_file_in_a_group_is_the_only_one_refused(library, tmp_path, monkeypatch, crashes):
    folder, decoders = tmp_path / "photos", library.uploads.analyser.decoders
    folder.mkdir()
    for number in range(30):
        (folder / f"{number:02}.jpg").write_bytes(b"bad" if number == 25 else encode_jpeg(blotches(number)))
    real, groups = decoders.decode, []

    def watched(content, **options):
        if isinstance(content, list) and b"bad" in content:
            groups.append(content)
            if crashes:
                raise UndecodableImage("the decoder crashed")
        return real(content, **options)

    monkeypatch.setattr(decoders, "decode", watched)
    summary = library.folders.run(folder)
    [refusal] = summary.refused
    assert groups and summary.added == 29
    assert refusal.path.endswith("25.jpg") and "Not an image" in refusal.reason


@pytest.mark.parametrize(
    ("byte_size", "descriptor", "longest"),
    [(1_000, "ccv", 24), (600_000, "ccv", 3), (5_000_000, "ccv", 1), (1_000, "dinov2", 1)],
)
def test_groups_keep_the_order_and_are_bounded(byte_size, descriptor, longest):
    files = [FoundFile(Path(str(number)), byte_size, 0) for number in range(300)]
    groups = list(in_groups(files, [descriptor]))
    assert [file for group in groups for file in group] == files
    assert (len(groups[0]), max(map(len, groups))) == (1, longest)
