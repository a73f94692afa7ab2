import shutil
from collections import Counter

import pytest
from PIL import Image

from likewise.app.common.errors import InvalidRequest
from likewise.app.evaluation.dataset import LabelledFile, from_folders, from_table, sample
from tests.pictures import picture, write_pictures


def labels_of(folder, content, **options):
    (folder / "labels.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    listing = from_table(folder / "labels.csv", **options)
    return {file.found.path.name: file.label for file in listing.files}, listing.left_out


def test_a_messy_folder_is_accounted_for(folder, evaluate):
    extra = {"a/deep/er.png": 40, "lone/1.png": 41, "loose.png": 42, "a/.hidden.png": 43, ".git/x.png": 44}
    write_pictures(folder, extra | {"a/copy.png": 0, "c/rival.png": 1})
    with Image.open(folder / "a/3.png") as same_pixels:
        same_pixels.save(folder / "a/saved.bmp")
    (folder / "b/broken.jpg").write_bytes(picture(45, "JPEG")[:100])
    (folder / "b/README").write_text("no picture")
    (folder / "b/notes.txt").write_text("no picture")
    result = evaluate(folder)
    assert result.figures["classes"] == {"a": 11, "b": 9, "c": 10, "lone": 1}
    assert result.left_out == {
        "a/copy.png": "copy",
        "a/saved.bmp": "copy",
        "b/1.png": "conflicting",
        "c/rival.png": "conflicting",
        "b/broken.jpg": "unreadable",
        "loose.png": "unlabelled",
    }
    assert all(name in result.report for name in result.left_out)
    assert "give no query (1): lone" in result.stderr


def test_a_messy_table_is_accounted_for(folder, evaluate):
    rows = [f"{'abc'[n % 3]}/{n}.png,x,{('even', 'odd')[n % 2]}" for n in range(1, 30)]
    rows += ["a/0.png,x,", "./b/1.png,x,even", "c/./2.png,x,even", "gone.png,x,odd", "labels.csv,x,Odd"]
    (folder / "labels.csv").write_text("\n".join(["Image,other,Number Kind", *rows]))
    result = evaluate(folder / "labels.csv", "--file-column", "Image", "--label-column", "Number Kind")
    assert result.figures["classes"] == {"even": 14, "odd": 14}
    assert result.left_out == {
        "a/0.png": "unlabelled",
        "b/1.png": "conflicting",
        "c/./2.png": "copy",
        "gone.png": "missing",
        "labels.csv": "unreadable",
    }


@pytest.mark.parametrize(
    "content",
    [
        "file,kind\nd/caf\u00e9.png,light blue\n",
        "My labels\r\n\r\nFile;Kind\r\nd\\cafe\u0301.png; light\u00a0blue \r\n".encode("utf-16"),
        "label\tfile\tkind\nlight blue\td/caf\u00e9.png\tother\n".encode("cp1252"),
    ],
)
def test_a_table_gives_the_same_labels_however_it_was_saved(tmp_path, content):
    write_pictures(tmp_path, {"d/caf\u00e9.png": 0})
    assert labels_of(tmp_path, content) == ({"caf\u00e9.png": "light blue"}, [])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("file,type,colour\na/0.png,x,y", "--label-column from type, colour"),
        ("\ufeff\r\n", "labels.csv is empty"),
        ("file,label\n,\n", "no rows below its header"),
        ("file\na/0.png", "no column beside"),
        ("image,label\na/0.png,x", "--file-column"),
        ("file,label\n0.png,x", "0.png. Name their folder with --pictures"),
    ],
)
def test_a_table_that_gives_no_labelled_files_says_what_to_do(folder, content, cause):
    with pytest.raises(InvalidRequest, match=cause):
        labels_of(folder, content)


def test_labels_that_look_alike_stay_apart_and_are_named(folder, evaluate):
    labels = "Red", "red.", "1", "1.0", "-1", "10"
    rows = [f"{'abc'[n % 3]}/{n}.png,{labels[n % 6]}" for n in range(30)]
    (folder / "labels.csv").write_text("\n".join(["file,label", *rows]))
    assert "different classes: 1 / 1.0, Red / red.." in evaluate(folder / "labels.csv").stderr


def test_rows_of_units_and_totals_are_named_and_make_no_class(folder):
    labels, left_out = labels_of(folder, "file,label\n,-\na/0.png,1\nTotal,1\n```")
    assert labels == {"0.png": "1"}
    assert [entry.detail[:6] for entry in left_out] == ["Line 2", "Line 4", "Line 5"]


def test_a_tables_paths_can_start_elsewhere(folder):
    assert labels_of(folder, "file,label\n0.png,x", pictures=folder / "a") == ({"0.png": "x"}, [])


def test_too_few_classes_are_refused(folder, evaluate, tmp_path):
    with pytest.raises(InvalidRequest, match=r"no labelled pictures.*one folder for each class"):
        evaluate(folder / "a")
    with pytest.raises(InvalidRequest, match="must share their class"):
        evaluate(write_pictures(tmp_path / "lone", {f"{n}/x.png": n for n in range(9)}))
    shutil.rmtree(folder / "c")
    for path in (folder / "b").iterdir():
        path.write_bytes(b"")
    with pytest.raises(InvalidRequest, match=r"one class, 'a'.*unreadable: 10"):
        evaluate(folder)


def test_a_sample_keeps_the_shares_of_large_classes_and_small_classes_whole():
    def drawn(sizes, most):
        files = [LabelledFile(None, f"{c}/{n}", str(c)) for c, size in enumerate(sizes) for n in range(size)]
        return Counter(file.label for file in sample(files, most, seed=0))

    assert drawn([800, 200], 100) == {"0": 80, "1": 20}
    assert list(drawn([4] * 500, 100).values()) == [4] * 25


def test_a_table_in_a_named_encoding_is_read_up_to_where_it_is_cut(tmp_path):
    write_pictures(tmp_path, {"1.png": 1, "2.png": 2})
    content = "file,label,note\n1.png,красный,\n2.png,кра".encode("cp1251")
    labels, [cut] = labels_of(tmp_path, content, encoding="windows-1251")
    assert (labels, cut.file) == ({"1.png": "красный"}, "2.png")


def test_the_classes_of_a_split_data_set_are_the_folders_in_its_splits(tmp_path):
    names = "train/cat/0.png train/dog/deep/1.png test/cat/2.png test/3.png"
    listing = from_folders(write_pictures(tmp_path, {name: n for n, name in enumerate(names.split())}))
    assert {file.name[-5]: file.label for file in listing.files} == {"0": "cat", "1": "dog", "2": "cat"}
    assert [(entry.file, entry.reason) for entry in listing.left_out] == [("test/3.png", "unlabelled")]
