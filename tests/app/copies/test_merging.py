"""Undoing merges in any order."""

import random
from dataclasses import dataclass, field

import pytest
import sqlalchemy as sa
from PIL import Image

from likewise.storage.db import tables
from likewise.storage.records import collections
from tests.pictures import picture, pictures, write_pictures

both = pytest.mark.on_both_stores
IDS = range(1, 7)


@dataclass
class Model:
    """What was said of each image alone, and the merges that stand. All else follows from those."""

    tags: dict = field(default_factory=dict)
    metadata: dict = field(default_factory=dict)
    external_ids: dict = field(default_factory=dict)
    in_collection: dict = field(default_factory=dict)
    searches: dict = field(default_factory=dict)  # by key: the query image, and each result's mark
    pairs: set = field(default_factory=set)
    merged_into: dict = field(default_factory=dict)  # in the order of the merges
    trashed: set = field(default_factory=set)
    erased: set = field(default_factory=set)

    @property
    def live(self):
        return [i for i in IDS if i not in {*self.merged_into, *self.trashed, *self.erased}]

    @property
    def restorable(self):
        return sorted({*self.merged_into, *self.trashed} - self.erased)

    def family(self, image):
        """The image and its copies, by whose word holds."""
        return [image, *(i for c, keep in self.merged_into.items() if keep == image for i in self.family(c))]

    def first(self, said, image):
        return next((said[i] for i in self.family(image) if i in said), None)

    def shown(self):
        keeper = {i: image for image in self.live for i in self.family(image)}
        images = {
            image: (
                sorted({tag for i in self.family(image) for tag in self.tags[i]}),
                {key: value for i in reversed(self.family(image)) for key, value in self.metadata[i].items()},
                self.first(self.external_ids, image),
                self.first(self.in_collection, image),
            )
            for image in self.live
        }
        marks = {
            (key, keeper[query], image, self.first(said, image))
            for key, (query, said) in self.searches.items()
            for image in self.live
            if keeper.get(query, image) != image and self.first(said, image) is not None
        }
        pairs = {frozenset((keeper[a], keeper[b])) for a, b in self.pairs if {a, b} <= keeper.keys()}
        return images, marks, {pair for pair in pairs if len(pair) == 2}, keeper


def shown(api, library):
    with library.stores.database.reading() as tx:
        in_collection = {row.image_id: row.relevant for row in tx.execute(sa.select(tables.collection_marks))}
        keeper = {row.copy_id: row.image_id for row in tx.execute(sa.select(tables.merged_copies))}
    images = {
        i["id"]: (i["tags"], i["metadata"], i["external_id"], in_collection.get(i["id"]))
        for i in api.get("/images")["items"]
    }
    marks = {
        (entry["key"], entry["image_id"], image, verdict)
        for entry in api.get("/feedback")["items"]
        for verdict, name in ((True, "relevant"), (False, "irrelevant"))
        for image in entry[name]
    }
    pairs = {frozenset((pair["a"], pair["b"])) for pair in api.get("/pairs")["items"]}
    return images, marks, pairs, keeper | {i: i for i in images}


def stock(api, chance):
    model = Model(external_ids={3: "SKU"}, in_collection={1: True, 2: False, 4: True})
    api.upload(pictures(len(IDS)))
    api.put_lens("default", adapt_after=None)
    api.call("PATCH", "/images/3", json={"external_id": "SKU"})
    api.post("/collections", name="Hats", relevant=[1, 4], irrelevant=[2])
    for i in IDS:
        model.tags[i] = chance.sample("abcde", 2)
        model.metadata[i] = {key: chance.randrange(2) for key in chance.sample("uvwxy", 2)}
        said = {other: chance.random() < 0.5 for other in chance.sample([n for n in IDS if n != i], 3)}
        model.searches[f"s{i}"] = i, said
        model.pairs.add((i, next(iter(said))))
        api.post("/images/tag", ids=[i], add=model.tags[i])
        api.call("PATCH", f"/images/{i}", json={"metadata": model.metadata[i]})
        right = [other for other in said if said[other]]
        api.post("/feedback", image_id=i, key=f"s{i}", relevant=right, irrelevant=list(said.keys() - right))
    api.post(
        "/pairs",
        pairs=[{"a": a, "b": b, "similarity": 0.5} for a, b in {tuple(sorted(p)) for p in model.pairs}],
    )
    return model


def take_a_step(api, model, chance, may_erase):
    step, live = chance.choice(["merge"] * 4 + ["restore"] * 3 + ["trash", "tag"]), model.live
    if may_erase and model.restorable and chance.random() < 0.15:
        model.erased.add(doomed := chance.choice(model.restorable))
        api.post("/trash/delete", ids=[doomed])
    elif step == "merge" and len(live) > 1:
        keep, *remove = chance.sample(live, min(len(live), chance.choice([2, 2, 3])))
        api.post("/duplicates/merge", keep=keep, remove=remove)
        model.merged_into |= dict.fromkeys(sorted(remove), keep)
    elif step == "trash" and live:
        model.trashed.add(doomed := chance.choice(live))
        api.post("/trash", ids=[doomed])
    elif step == "tag" and live:
        model.tags[image := chance.choice(live)].append(tag := chance.choice("abcde"))
        api.post("/images/tag", ids=[image], add=[tag])
    elif some := chance.sample(model.restorable, min(len(model.restorable), chance.choice([1, 1, 2]))):
        api.post("/trash/restore", ids=some)
        model.merged_into = {copy: keep for copy, keep in model.merged_into.items() if copy not in some}
        model.trashed.difference_update(some)


@both
@pytest.mark.slow
def test_the_library_shows_what_the_standing_merges_give_whatever_the_order(api, library):
    model = stock(api, chance := random.Random(0))
    for step in range(40):
        take_a_step(api, model, chance, may_erase=step > 28)
        assert shown(api, library) == model.shown(), step
    api.call("DELETE", "/trash")
    with library.stores.database.reading() as tx:
        assert tx.execute(sa.select(tables.claims)).all() == []


def tags_of(api):
    return {image["id"]: image["tags"] for image in api.get("/images")["items"]}


def test_what_the_user_took_off_or_changed_stays_so_along_a_chain(api):
    for n in api.upload(pictures(4))[2:]:
        api.post("/images/tag", ids=[n], add=["summer"])
        api.call("PATCH", f"/images/{n}", json={"metadata": {"size": n, "colour": "red"}})
    api.post("/duplicates/merge", keep=2, remove=[3, 4])
    api.post("/images/tag", ids=[2], remove=["summer"])
    api.call("PATCH", "/images/2", json={"metadata": {"size": 9, "colour": None}})
    edited = api.get("/images/2")["metadata"]
    api.post("/duplicates/merge", keep=1, remove=[2])
    api.post("/trash/restore", ids=[3])
    assert (tags_of(api), api.get("/images/1")["metadata"]) == ({1: [], 3: ["summer"]}, edited)
    api.post("/trash/restore", ids=[2])
    api.post("/trash/restore", ids=[4])
    assert tags_of(api) == {1: [], 2: [], 3: ["summer"], 4: ["summer"]}
    sizes = [api.get(f"/images/{n}")["metadata"].get("size") for n in (1, 2, 3, 4)]
    assert sizes == [None, 9, 3, 4]


def test_a_keeper_in_the_trash_gives_back_its_external_id_and_its_filters(api):
    api.upload(pictures(2))
    api.call("PATCH", "/images/2", json={"external_id": "SKU", "metadata": {"size": 2}})
    api.post("/duplicates/merge", keep=1, remove=[2])
    api.post("/trash", ids=[1])
    api.post("/trash/restore", ids=[2])
    api.post("/trash/restore", ids=[1])
    assert [(i["id"], i["external_id"]) for i in api.get("/images", metadata="size=2")["items"]] == [
        (2, "SKU")
    ]


def captioned(seed, caption):
    tags = Image.Exif()
    tags[0x010E] = caption
    return picture(seed, "JPEG", exif=tags)


def test_a_caption_follows_a_chain_of_merges_and_leaves_with_its_copy(api):
    api.upload([captioned(1, "of the first"), captioned(2, "of the second"), picture(3), picture(4)])
    for keep, copy in ((2, 1), (3, 2), (4, 3)):
        api.post("/duplicates/merge", keep=keep, remove=[copy])
    assert api.get("/images/4")["photo"]["caption"] == "of the second"
    api.post("/trash/restore", ids=[2])
    assert api.get("/images/4")["photo"]["caption"] is None


def sidecar(*keywords):
    items = "".join(f"<rdf:li>{word}</rdf:li>" for word in keywords)
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/">'
        f"<dc:subject><rdf:Bag>{items}</rdf:Bag></dc:subject></rdf:Description></rdf:RDF></x:xmpmeta>"
    )


def test_a_keyword_that_the_keeper_got_since_stays_and_one_that_it_had_lost_goes(api, library, tmp_path):
    folder = write_pictures(tmp_path / "photos", {"a.png": 1, "b.png": 2})
    (folder / "a.png.xmp").write_text(sidecar("lost"))
    (folder / "b.png.xmp").write_text(sidecar("lost", "since", "only"))
    library.folders.run(folder)
    api.post("/images/tag", ids=[1], remove=["lost"])
    assert api.post("/duplicates/merge", keep=1, remove=[2])["tags"] == ["lost", "only", "since"]
    (folder / "a.png.xmp").write_text(sidecar("lost", "since"))
    library.folders.run(folder)
    api.post("/trash/restore", ids=[2])
    assert tags_of(api) == {1: ["since"], 2: ["lost", "only", "since"]}


def test_a_search_by_two_copies_stays_with_the_keeper_until_both_are_back(api):
    api.upload(pictures(4))
    joint = api.post("/search", examples=[{"image_id": 2}, {"image_id": 3}])["query_id"]
    api.post("/feedback", query_id=joint, relevant=[1, 4])
    api.post("/duplicates/merge", keep=1, remove=[2, 3])
    for back, examples, relevant in ((2, [2, 1], [4]), (3, [2, 3], [1, 4])):
        api.post("/trash/restore", ids=[back])
        assert [example["image_id"] for example in api.get(f"/queries/{joint}")["examples"]] == examples
        assert api.get("/feedback")["items"][0]["relevant"] == relevant


def test_a_copy_comes_back_with_its_searches_after_its_keeper_was_deleted_for_good(api):
    api.upload(pictures(4))
    api.post("/feedback", image_id=3, relevant=[4])
    api.call("PATCH", "/images/3", json={"metadata": {"size": 3}})
    api.post("/duplicates/merge", keep=2, remove=[3])
    api.post("/duplicates/merge", keep=1, remove=[2])
    api.call("DELETE", "/images/1")
    api.post("/trash/restore", ids=[2])
    assert [(entry["image_id"], entry["relevant"]) for entry in api.get("/feedback")["items"]] == [(2, [4])]
    assert [image["id"] for image in api.get("/images", metadata="size=3")["items"]] == [2]


def test_what_the_user_said_again_of_the_keeper_stays(api, library):
    api.upload(pictures(3))
    api.call("PATCH", "/images/2", json={"metadata": {"size": 2, "colour": "red"}})
    said, other = (api.post("/collections", name=name, relevant=[2, 3])["id"] for name in ("Hats", "Caps"))
    api.post("/duplicates/merge", keep=1, remove=[2])
    api.post(f"/collections/{said}/marks", relevant=[1])
    api.call("PATCH", "/images/1", json={"metadata_changes": {"size": 2}})
    api.post("/trash/restore", ids=[2])
    assert api.get("/images/1")["metadata"] == {"size": 2}
    with library.stores.database.reading() as tx:
        assert [list(collections.marks(tx, n)) for n in (said, other)] == [[1, 2, 3], [2, 3]]
