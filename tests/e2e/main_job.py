"""The main job, against a `likewise` installed with other versions than the lock's. `.ci/versions` runs it.

python -m tests.e2e.main_job ENVIRONMENT [--words]
"""

import io
import sys
import tempfile
from pathlib import Path

from PIL import Image

from likewise.app.cli.demo import write_demo_pictures
from tests.servers import serving

SUBJECTS = ("cat", "coffee", "rocket")


def saved(path, kind, side=None, **options):
    with Image.open(path) as picture:
        (picture.resize((side, side)) if side else picture).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def feedback_teaches_each_learner(api, subjects):
    for query in list(subjects)[::3]:
        shown = api.search(image_id=query, k=12)
        relevant = [i for i in shown if subjects[i] == subjects[query]]
        irrelevant = [i for i in shown if i not in relevant]
        api.post("/feedback", image_id=query, relevant=relevant, irrelevant=irrelevant)
    assert api.search(image_id=query, relevant=relevant, irrelevant=irrelevant)
    for learner in ("auto", "bed", "rma"):
        api.put_lens("default", learner=learner, adapt_after=None)
        api.post("/lenses/default/adapt")
        assert (lens := api.wait_ready())["error"] is None, lens
    assert lens["recipe"] == "rma" and api.post("/search", image_id=query)["metric_version"] >= 1
    assert subjects[api.search(image_id=query)[0]] == subjects[query]


def each_decoder_finds_the_picture(api, path, image_id):
    copies = [saved(path, kind) for kind in ("PNG", "TIFF", "WEBP", "AVIF")]
    copies += [saved(path, "JPEG", 4400, progressive=progressive) for progressive in (False, True)]
    for copy in copies:
        assert api.search_by(copy)["items"][0]["id"] == image_id


def a_catalogue_in_a_legacy_encoding_is_read(api, path, image_id):
    table = f"file,title\n{path.name},Café crème à emporter\n".encode("cp1252")
    api.call("POST", "/catalogue", files={"file": ("catalogue.csv", table)})
    assert api.get(f"/images/{image_id}")["metadata"]["title"] == "Café crème à emporter"


def words_find_their_pictures(api, paths):
    api.put_lens("words", descriptors=["dinov2", "siglip"])
    api.upload({path.name: path.read_bytes() for path in paths})
    assert (lens := api.wait_ready("words"))["searches_words"] and lens["error"] is None, lens
    for words, subject in (("a cat", "cat"), ("a cup of coffee", "coffee")):
        assert api.post("/search", text=words, lens="words")["items"][0]["name"].startswith(subject)
    api.call("DELETE", "/lenses/words")  # It would describe every later picture, slowly.


def main(environment, *options):
    with tempfile.TemporaryDirectory() as scratch:
        write_demo_pictures(demo := Path(scratch) / "demo")
        paths = [path for subject in SUBJECTS for path in sorted((demo / subject).glob("*-[12].jpg"))]
        command = Path(environment).resolve() / "bin" / "likewise"
        with serving("--data", "library", command=command, cwd=scratch) as api:
            assert "<title>likewise</title>" in api.http.get("/").text
            assert api.http.get("/docs").is_success and api.http.get("/openapi.json").is_success
            if "--words" in options:
                words_find_their_pictures(api, paths[::6])
            ids = api.upload({path.name: path.read_bytes() for path in paths})
            subjects = {i: path.parent.name for i, path in zip(ids, paths, strict=True)}
            assert api.wait_ready()["error"] is None
            each_decoder_finds_the_picture(api, paths[0], ids[0])
            a_catalogue_in_a_legacy_encoding_is_read(api, paths[0], ids[0])
            feedback_teaches_each_learner(api, subjects)
        assert api.process.returncode == 0


if __name__ == "__main__":
    main(*sys.argv[1:])
