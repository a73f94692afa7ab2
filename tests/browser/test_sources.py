"""Videos and documents on the page."""

import importlib.util
import io
import re
import threading

import av
import numpy as np
import pytest
from playwright.sync_api import expect

from likewise.app.ingest.tasks import Watch
from tests.browser.library_steps import tile, tile_names
from tests.browser.steps import after_search, choose, drop, glance, mark, results, saved, settle
from tests.browser.test_accessibility import SCREENS, faults_in
from tests.browser.test_sets import downloaded, names_in
from tests.photos import scene
from tests.sources import RATE, SIZE, document, frame, page, pdf, tiff, video

PLAYING = "video => !video.paused && video.currentTime"


def webm(*seeds, seconds=2):
    return video(*seeds, seconds=seconds, container="webm", codec="libvpx")


def jpeg(picture):
    picture.save(buffer := io.BytesIO(), "JPEG", quality=90)
    return buffer.getvalue()


def with_playable_sound_only():
    with av.open(buffer := io.BytesIO(), "w", "matroska") as output:
        pictures = output.add_stream("mpeg4", RATE, width=SIZE[0], height=SIZE[1])
        sound = output.add_stream("libopus", 48_000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 48_000), np.int16), "s16", "mono")
        silence.sample_rate = 48_000
        still = frame(9)
        for _ in range(RATE):
            output.mux(pictures.encode(av.VideoFrame.from_image(still)))
        output.mux([*sound.encode(silence), *sound.encode(), *pictures.encode()])
    return buffer.getvalue()


@pytest.fixture
def mixed(empty):
    """Has `still.jpg`, which shows the second of the three shots of `trip.webm`, and a book of two pages."""
    files = {"still.jpg": jpeg(frame(2)), "trip.webm": webm(1, 2, 3), "book.pdf": pdf(4, 5)}
    empty.still, empty.trip, empty.book = empty.upload(files)
    return empty


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def heading(tab):
    return tab.get_by_role("dialog").get_by_role("heading")


def test_a_file_takes_one_tile_in_results_and_a_wrong_shot_leaves_the_others(open_page, mixed):
    tab = open_page(mixed, f"#/search?image={mixed.still}")
    folded = results(tab, 2)
    assert folded[0] == "trip.webm, 0:02" and folded[1].startswith("book.pdf, page")
    expect(tab.locator(".results .place")).to_have_text(["0:02", re.compile("Page [12]")])
    expect(tab.get_by_text("1 video and 1 document:")).to_be_visible()

    shots = after_search(tab, tab.get_by_role("link", name="Open the 3 shots of trip.webm").click, 3)
    assert shots[0] == folded[0] and sorted(shots) == [f"trip.webm, 0:0{n}" for n in (0, 2, 4)]
    tab.reload()
    assert results(tab, 3) == shots
    mark(tab, 0, "Wrong")
    saved(mixed, [(0, 1)])
    button(tab, "All results").click()
    assert results(tab, 2) == folded
    expect(tab.get_by_label("Wrong: trip.webm, 0:02")).to_have_attribute("aria-pressed", "true")

    tab.keyboard.press("r")
    expect(tab.locator(".earlier .place")).to_have_text("0:02")
    [left] = [name for name in results(tab, 2) if name.startswith("trip")]
    assert left in shots[1:]

    tab.get_by_role("link", name="Open the 3 shots").last.click()
    expect(tab.get_by_text("In trip.webm")).to_be_visible()
    tab.locator(".earlier .picture").click()
    expect(tab.locator(".examples .place")).to_have_text("0:02")
    assert results(tab, 3)[0] == "still.jpg"


def test_the_library_counts_filters_tags_and_deletes_whole_files(open_page, mixed):
    tab = open_page(mixed)
    expect(tab.get_by_text("1 picture, 1 video, and 1 document (6 images in all).")).to_be_visible()
    expect(tab.locator(".virtual .place")).to_have_text(["PDF", "0:06"])
    assert tile_names(tab) == ["book.pdf", "trip.webm", "still.jpg"]
    tab.get_by_role("button", name="Filters").click()
    tab.get_by_label("Kind").select_option("Videos")
    expect(tab.get_by_text("1 video (3 images in all).")).to_be_visible()
    tab.reload()
    expect(tab.get_by_label("Kind")).to_have_value("video")
    tab.go_back()
    expect(tile(tab, "book.pdf")).to_be_visible()
    tab.go_forward()
    expect(tile(tab, "book.pdf")).to_have_count(0)

    tab.get_by_label("Select trip.webm").check()
    button(tab.get_by_label("Selection", exact=True), "Tag").click()
    expect(heading(tab)).to_have_text("Tag 1 video")
    tab.get_by_label("Tags to add").fill("summer")
    tab.keyboard.press("Enter")
    expect(tab.get_by_text("Changed the tags of 3 images.")).to_be_visible()

    tab.get_by_role("link", name="Open the 3 shots").click()
    expect(tab.locator(".virtual .place")).to_have_text(["0:00", "0:02", "0:04"])
    tab.get_by_label("Select trip.webm, 0:02").check()
    button(tab.get_by_label("Selection", exact=True), "Tag").click()
    tab.get_by_label("Tags to add").fill("best")
    tab.keyboard.press("Enter")
    expect(tab.get_by_text("Changed the tags of 1 image.")).to_be_visible()

    for time in ("0:02", "0:04"):
        tab.get_by_label(f"Select trip.webm, {time}").check()
    assert names_in(downloaded(tab, "Selection", "Download")) == ["trip.webm"]
    expect(tab.get_by_text("Downloading a zip of 1 video.")).to_be_visible()
    button(tab, "Delete").click()
    expect(heading(tab)).to_have_text("Delete 1 video?")
    expect(tab.locator(".going li")).to_have_text(["trip.webmWhole video, 3 shots"])
    button(tab.get_by_role("dialog"), "Delete").click()
    expect(tab.get_by_text("This file was deleted")).to_be_visible()
    tab.get_by_role("link", name="Trash").click()
    expect(tab.locator(".trashed .whole-file")).to_have_text(["Whole video, 3 shots"])
    button(tab, "Undo").click()
    expect(tab.get_by_text("Restored 1 video.")).to_be_visible()
    assert mixed.get("/images", tag="summer")["total"] == 3


def test_a_video_plays_from_its_shot_and_a_paused_frame_is_a_query(open_page, mixed):
    tab = open_page(mixed, f"#/search?image={mixed.still}")
    results(tab, 2)
    with tab.expect_response("**/file") as first:
        tab.keyboard.press("v")
    assert first.value.status == 206
    player = tab.locator("video").element_handle()
    assert player.evaluate("video => video.paused")
    tab.get_by_role("button", name="Play from 0:02").click()
    assert 2 <= tab.wait_for_function(PLAYING, arg=player).json_value() < 4
    tab.go_back()
    expect(tab.get_by_role("dialog")).to_have_count(0)
    assert player.evaluate("video => video.paused && !video.getAttribute('src') && !video.readyState")

    button(tab, "Play trip.webm from 0:02").click()
    expect(tab.get_by_text("Shot 2 of 3")).to_be_visible()
    assert 2 <= tab.wait_for_function(PLAYING, arg=tab.locator("video").element_handle()).json_value() < 4
    tab.locator("video").evaluate("video => { video.pause(); video.currentTime = 5; }")
    tab.get_by_role("button", name="Search by this frame").click()
    tab.wait_for_url(re.compile("query="))
    assert results(tab, 3)[0] == "trip.webm, 0:04"


def test_a_video_that_cannot_be_played_is_shown_as_frames(open_page, empty):
    empty.upload(
        {"sound.mkv": with_playable_sound_only(), "old.avi": video(1, 2, 3, container="avi", codec="mpeg4")}
    )
    tab = open_page(empty)
    tile(tab, "old.avi").get_by_text("0:03").click()
    expect(tab.get_by_text("This browser cannot play this video.")).to_be_visible()
    button(tab, "Next shot").click()
    expect(heading(tab)).to_have_text("old.avi, 0:01")
    button(tab, "old.avi, 0:02").click()
    expect(tab.get_by_text("Shot 3 of 3")).to_be_visible()
    tab.keyboard.press("PageUp")
    expect(tab.locator(".stage img")).to_have_attribute("alt", "old.avi, 0:01")
    tab.keyboard.press("ArrowRight")
    expect(heading(tab)).to_have_text("sound.mkv, 0:00")
    expect(tab.get_by_text("This browser cannot play this video.")).to_be_visible()
    expect(tab.get_by_role("button", name="Play from")).to_be_hidden()


def test_a_document_opens_at_its_page_with_the_found_picture_outlined(open_page, empty):
    catalogue = document([page(1), page(2, 3), page(4)])
    photo, _, _ = empty.upload({"photo.jpg": jpeg(scene(3)), "spring.pdf": catalogue, "scan.tif": tiff(5, 6)})
    tab, asked = open_page(empty, f"#/search?image={photo}"), []
    assert results(tab, 2)[0] == "spring.pdf, on page 2"
    tab.on("request", lambda request: asked.append(request.url))
    tab.keyboard.press("v")
    expect(tab.locator(".stage img[src$=preview]")).to_have_attribute("alt", "spring.pdf, page 2")
    sheet, found = tab.locator(".things").bounding_box(), tab.locator(".found").bounding_box()
    assert (found["x"] - sheet["x"]) / sheet["width"] == pytest.approx(305 / 827, abs=0.02)
    button(tab, "Next page").click()
    expect(heading(tab)).to_have_text("spring.pdf, page 3")
    expect(tab.locator("dialog .verdicts, .found:visible")).to_have_count(0)
    tab.get_by_label("Page", exact=True).fill("1")
    tab.keyboard.press("Enter")
    expect(heading(tab)).to_have_text("spring.pdf, page 1")
    tab.keyboard.press("PageDown")
    button(tab, "Show it alone").click()
    expect(tab.locator(".stage img")).to_have_attribute("alt", "spring.pdf, on page 2")
    assert not any("/file" in url for url in asked)
    with tab.expect_download() as download:
        tab.get_by_role("link", name="Download PDF").click()
    assert download.value.path().read_bytes() == catalogue
    tab.keyboard.press("y")
    expect(heading(tab)).to_contain_text("scan.tif, page")
    saved(empty, [(1, 0)])
    [marked] = empty.get("/feedback")["items"][0]["relevant"]
    assert empty.get(f"/images/{marked}")["source"]["box"]


def test_photos_are_sent_before_videos_and_a_live_photo_takes_one_tile(open_page, empty):
    tab = open_page(empty, tolerate=["504"])
    settle(tab)
    expect(tab.get_by_label("Kind")).to_be_hidden()
    sent, report = [], tab.get_by_label("Adding pictures")
    tab.route("**/api/v1/images", lambda route: sent.append(route))
    with tab.expect_request("**/api/v1/images"):
        choose(tab, "Choose files", {"IMG_1.webm": webm(1), "IMG_1.jpg": jpeg(frame(1))})
    expect(report).to_contain_text("0 of 2")
    sent.pop().continue_()
    expect(report).to_contain_text("Sending IMG_1.webm: 0% of")
    expect(tile(tab, "IMG_1.jpg")).to_be_visible()
    [waiting] = sent
    tab.route("**/api/v1/images", lambda route: route.continue_())
    drop(tab, "Add to the library", "later.jpg", jpeg(frame(2)))
    expect(tile(tab, "later.jpg")).to_be_visible()
    waiting.fulfill(status=504)
    expect(report).to_contain_text("Added 2 pictures and 1 video.")
    expect(tile(tab, "IMG_1.jpg")).to_have_text("Live")
    assert tile_names(tab) == ["later.jpg", "IMG_1.jpg"]
    tab.get_by_label("Enlarge IMG_1.jpg").click()
    tab.get_by_role("button", name="Play the clip").click()
    tab.wait_for_function(PLAYING, arg=tab.locator("video").element_handle())
    tab.keyboard.press("Escape")

    choose(tab, "Search by picture", {"book.pdf": pdf(4, 5)})
    expect(tab.get_by_role("dialog")).to_contain_text("you can search by any of its pages")
    button(tab, "Add it").click()
    report.get_by_role("link", name="book.pdf").click()
    expect(tab.locator(".virtual .place")).to_have_text(["Page 1", "Page 2"])


def test_a_cut_video_and_a_cut_document_are_refused_by_name(open_page, empty):
    tab = open_page(empty, tolerate=["422"])
    settle(tab)
    choose(
        tab, "Choose files", {"cut.mp4": video(1, 2)[:2000], "cut.pdf": pdf(4)[:200], "book.pdf": pdf(4, 5)}
    )
    report = tab.get_by_label("Adding pictures")
    expect(report).to_contain_text("Added 1 document.")
    expect(report.locator("details", has_text="2 refused").locator("b")).to_have_text(["cut.mp4", "cut.pdf"])


def test_the_library_tells_of_videos_that_are_being_read_or_wait(open_page, serve, tmp_path, monkeypatch):
    find, read, may_read = importlib.util.find_spec, Watch.read_sources, threading.Event()
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name == "av" else find(name))
    monkeypatch.setattr(Watch, "read_sources", lambda *given: may_read.wait(60) and read(*given))
    (folder := tmp_path / "films").mkdir()
    (folder / "trip.webm").write_bytes(webm(1, 2, 3))
    (folder / "book.pdf").write_bytes(pdf(4, 5))
    tab = open_page(serve(watched=folder))
    expect(tab.get_by_text(re.compile("Reading videos and documents: 0 of"))).to_be_visible()
    may_read.set()
    expect(tile(tab, "book.pdf")).to_be_visible()
    glance(tab)
    expect(tab.get_by_text("1 video waits")).to_contain_text("python3 run.py install video")


@pytest.mark.parametrize("screen", SCREENS)
def test_shots_and_pages_are_accessible(open_page, mixed, screen):
    tab, faults = open_page(mixed, reduced_motion="reduce", **SCREENS[screen]), []

    def inspect(name, sign):
        expect(tab.locator(sign).first).to_be_visible()
        faults.extend(faults_in(tab, name, "phone" in screen))

    inspect("library", ".virtual .opens")
    tab.get_by_label("Enlarge book.pdf").click()
    inspect("a page", ".stepper input")
    tab.keyboard.press("ArrowRight")
    inspect("a shot", ".frames button")
    tab.keyboard.press("p")
    inspect("playing", "video")
    tab.goto(f"{mixed.url}/#/search?image={mixed.book}")
    inspect("results", ".results .opens")
    tab.locator(".results .opens").first.click()
    inspect("one file", ".opened")
    assert faults == []
