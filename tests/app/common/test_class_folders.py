import pytest

from likewise.app.common.class_folders import without_splits


@pytest.mark.parametrize(
    ("folders", "classes"),
    [
        ("set/train/cat set/test/cat set/val/dog", "set/cat set/cat set/dog"),
        ("Training_Set/cat TestSet/cat extra/cat", "cat cat cat"),
        ("train2017/cat val2017/cat annotations", "cat cat annotations"),
        ("seg_train/seg_train/sea seg_test/seg_test/sea seg_pred/seg_pred", "sea sea -"),
        ("fold1/cat fold2/cat", "cat cat"),
        ("train/cat train/dog test", "cat dog -"),
        ("cat/train cat/test dog/train dog/test", "cat cat dog dog"),
        ("train/train train/bus test/train test/bus", "train bus train bus"),
        # No splits
        ("bus train/steam gallery", "bus train/steam gallery"),
        ("train_old train_new", "train_old train_new"),
        ("cat/indoor dog/indoor", "cat/indoor dog/indoor"),
        ("contest/a trainers/a valley/a", "contest/a trainers/a valley/a"),
    ],
)
def test_splits_are_no_classes(folders, classes):
    paths = [tuple(folder.split("/")) for folder in folders.split()]
    found = without_splits(paths)
    assert " ".join("/".join(found[path] or "-") for path in paths) == classes
