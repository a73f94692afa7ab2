import pytest

from likewise.app.common.errors import NotFound
from tests.pictures import picture

WIDTHS = {"huge": 288, "large": 192, "medium": 144, "small": 96}


def copies(api, *sizes, seed=0):
    return api.upload({f"{s}/{seed}.png": picture(seed, size=(WIDTHS[s], WIDTHS[s] * 2 // 3)) for s in sizes})


def groups(api, path="/duplicates", **query):
    return [[image["id"] for image in group["images"]] for group in api.get(path, **query)["items"]]


@pytest.mark.on_both_stores
def test_what_a_merge_leaves_stays_left_until_it_is_brought_back(api):
    large, medium, small = copies(api, "large", "medium", "small")
    api.post("/duplicates/merge", keep=large, remove=[small], leave=[medium])
    assert (groups(api), groups(api, "/duplicates/dismissed")) == ([], [[large, medium]])

    [huge] = copies(api, "huge")
    assert groups(api) == [[huge, large]]
    api.post("/duplicates/merge", keep=huge, remove=[large])
    assert (groups(api), groups(api, "/duplicates/dismissed")) == ([], [[huge, medium]])
    assert [entry["merged_into_path"] for entry in api.get("/trash")["items"]] == [
        "huge/0.png",
        "large/0.png",
    ]

    api.post("/duplicates/undismiss", ids=[huge, medium])
    assert (groups(api), groups(api, "/duplicates/dismissed")) == ([[huge, medium]], [])


def test_a_merge_that_cannot_leave_an_image_changes_nothing(api):
    large, small = copies(api, "large", "small")
    for leave, cause in ((large, "both merged and left"), (small, "both merged and left"), (99, "id 99")):
        body = {"keep": large, "remove": [small], "leave": [leave]}
        assert cause in api.refusal("POST", "/duplicates/merge", json=body)[1]
    assert groups(api) == [[large, small]]


def test_each_dismissed_group_is_listed_once_and_the_latest_first(api):
    first, second = copies(api, "large", "medium", "small"), copies(api, "large", "small", seed=1)
    for ids in (second, first, second, first[:2]):
        api.post("/duplicates/dismiss", ids=ids)
    page = api.get("/duplicates/dismissed", limit=1)
    assert (page["total"], groups(api, "/duplicates/dismissed", limit=1)) == (2, [second])
    assert groups(api, "/duplicates/dismissed", cursor=page["next_cursor"]) == [first]
    api.post("/trash", ids=second[:1])
    assert groups(api, "/duplicates/dismissed") == [first]


def test_commands_list_dismiss_and_bring_back(api, command):
    ids = copies(api, "large", "small")

    def listed(name):
        return [[image["id"] for image in group] for group in command("duplicates", name)]

    assert (listed("list"), listed("dismissed")) == ([ids], [])
    command("duplicates", "dismiss", *ids, json=False)
    assert (listed("list"), listed("dismissed")) == ([], [ids])
    with pytest.raises(NotFound, match="no dismissed group"):
        command("duplicates", "undismiss", ids[0], json=False)
    command("duplicates", "undismiss", *ids, json=False)
    assert listed("list") == [ids]
