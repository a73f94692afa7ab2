import pytest

from tests.pictures import picture, write_pictures

FROM = "/lenses/default/pairs-from"


def grades_by_folders(api):
    folder_of = {image["id"]: image["folder"] for image in api.get("/images")["items"]}
    return {
        (folder_of[p["a"]], folder_of[p["b"]], p["similarity"])
        for p in api.get("/pairs", source="folders")["items"]
    }


def upload_three_to_each(api, folders):
    api.upload({f"{folders[n // 3]}/{n}.png": picture(n) for n in range(3 * len(folders))})


@pytest.mark.on_both_stores
def test_a_class_is_one_label_in_all_splits(api):
    classes = ["set/train/cat", "set/test/cat", "set/train/dog", "set/test/dog"]
    upload_three_to_each(api, [*classes, "set/test"])
    for names in ({}, {"names": classes}):
        answer = api.post(FROM, source="folders", **names)
        assert (answer["labels"], answer["images"]) == (2, 12)
        assert all(grade == (a[-3:] == b[-3:]) for a, b, grade in grades_by_folders(api))


def test_folders_that_may_be_one_class_are_not_called_different(api):
    upload_three_to_each(api, ["2023/cats", "2024/Cats", "2024/Cats/young", "2024/dogs"])
    api.post(FROM, source="folders")
    unlike = [{a, b} for a, b, grade in grades_by_folders(api) if not grade]
    assert unlike
    assert {"2023/cats", "2024/Cats"} not in unlike and {"2024/Cats", "2024/Cats/young"} not in unlike


def test_a_last_name_that_all_folders_share_is_no_class(api):
    upload_three_to_each(api, ["cat/images", "dog/images"])
    assert api.post(FROM, source="folders")["dissimilar_pairs"] > 0


def test_a_picture_in_two_classes_is_left_out(api, library, tmp_path):
    files = {"train/cat/a.png": 0, "test/dog/a.png": 0, "train/cat/b.png": 1, "test/cat/b.png": 1}
    library.folders.run(write_pictures(tmp_path / "set", files))
    answer = api.post(FROM, source="folders")
    assert (answer["images"], answer["ambiguous_images"]) == (1, 1)
