import json
import os
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from likewise.app.common.errors import InvalidRequest
from likewise.app.evaluation import run
from likewise.app.evaluation.plan import parse_learners
from likewise.features.errors import UnknownDescriptor
from likewise.features.projection import Projection
from likewise.learning.learners.registry import learn
from likewise.learning.types import LearningError

MARKUP = "<img src=x onerror=alert(1)>\"'&amp;"


def scores(result):
    return {one["name"]: (one["map_by_repeat"], one["map_by_round"]) for one in result.figures["learners"]}


def test_learning_wins_on_the_demo_and_no_library_is_touched(demo_folder, evaluate, tmp_path, monkeypatch):
    for variable in ("LIKEWISE_DATA", "XDG_DATA_HOME", "LIKEWISE_DESCRIPTORS"):
        monkeypatch.setenv(variable, str(tmp_path / "data"))
    monkeypatch.setenv("LIKEWISE_EVALUATE_MAX_IMAGES", "100")
    flags = "--learners kernel --descriptors histogram,hog --searches 30 --repeats 3 --json"
    result = evaluate(demo_folder, *flags.split())
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".html", ".json"]
    figures = json.loads(result.stdout)
    assert (result.exit_code, figures) == (0, result.figures)
    assert (figures["images"], figures["not_sampled"]) == (100, 200)
    best, unlearned = figures["learners"]
    assert best["gain"]["clear"] and best["map"] > unlearned["map"] + 0.1
    assert (best["map_by_round"][0], best["map_by_round"][-1]) == (unlearned["map"], best["map"])
    assert "kernel suits these pictures best" in result.report
    manual = (Path(__file__).parents[3] / "docs/reference/formats.md").read_text(encoding="utf-8")
    assert [key for key in (*figures, *figures["settings"], *best) if f"`{key}`" not in manual] == []


def test_labels_that_say_nothing_about_the_pictures_give_no_winner(folder, evaluate):
    result = evaluate(
        folder, "--learners", "kernel", "--repeats", "3", "--descriptors", "ccv,histogram,haralick,hog"
    )
    assert "no clear difference" in result.stdout and "suits these pictures" not in result.stdout
    assert "feedback is simulated" in result.report


def test_the_seed_and_wrong_marks_change_the_scores_and_names_do_not(folder, evaluate):
    before = scores(evaluate(folder))
    (folder / "a").rename(folder / "z")
    assert scores(evaluate(folder)) == before != scores(evaluate(folder, "--seed", "1"))
    careless = scores(evaluate(folder, "--wrong-marks", "0.4"))
    assert careless["euclidean"] == before["euclidean"] and careless["rca"] != before["rca"]


@pytest.mark.parametrize(
    ("user", "marks", "has_negatives"),
    [("careful", 20, True), ("hurried", 3, True), ("right-only", 20, False), ("shopper", 0, False)],
)
@pytest.mark.slow
def test_each_user_gives_its_feedback_and_is_named(folder, evaluate, monkeypatch, user, marks, has_negatives):
    seen = []
    monkeypatch.setattr(run, "learn", lambda *a, **options: seen.append(a[1]) or learn(*a, **options))
    if user != "careful":
        monkeypatch.setenv("LIKEWISE_EVALUATE_USER", user)
    result, last = evaluate(folder, "--repeats=1"), seen[-1]
    assert result.figures["settings"]["user"] == user and f"the {user} user" in result.report
    assert len(last.clicks) == (6 if user == "shopper" else 0)
    assert any(judgement.irrelevant for judgement in last.judgements) == has_negatives
    if has_negatives:
        assert {len(j.relevant + j.irrelevant) for j in last.judgements} == {marks}
    evaluate(folder, "--repeats=1", "--user", user, "--wrong-marks", "1")
    assert (seen[-1].judgements, seen[-1].clicks) != (last.judgements, last.clicks)


def test_an_unknown_user_is_refused_with_the_choices(folder, evaluate):
    with pytest.raises(InvalidRequest, match=r"'lazy'.*careful, hurried, right-only, shopper"):
        evaluate(folder, "--user", "lazy")


def test_neither_the_projection_nor_a_learner_sees_a_query(folder, evaluate, monkeypatch):
    fitted, learned, fit = [], [], Projection.fit
    monkeypatch.setattr(Projection, "fit", lambda raw: fitted.append(raw) or fit(raw))
    monkeypatch.setattr(run, "learn", lambda *a, **options: learned.append(a[1]) or learn(*a, **options))
    assert evaluate(folder, "--descriptors", "hog").figures["queries_by_repeat"] == [6, 6]
    assert [{name: len(rows) for name, rows in raw.items()} for raw in fitted] == [{"hog": 24}] * 2
    np.testing.assert_allclose(learned[0].points, fit(fitted[0]).transform(fitted[0]), atol=1e-4)


def test_a_learner_that_fails_late_loses_only_its_own_results(folder, evaluate, monkeypatch):
    expected, calls = scores(evaluate(folder)), []

    def failing(name, evidence, parameters, **options):
        calls.append(parameters)
        if calls.count({"ridge": 0.5}) > 2 and name == "kernel":
            raise np.linalg.LinAlgError("singular")
        return learn(name, evidence, parameters, **options)

    monkeypatch.setattr(run, "learn", failing)
    result = evaluate(folder, "--learners", "kernel:ridge=.5,rca")
    assert (result.exit_code, scores(result)) == (1, expected)
    assert result.figures["failed"] == {"kernel:ridge=.5": "LinAlgError: singular."}
    assert "singular" in result.report and "singular" in result.stderr


def test_names_stay_text_and_the_report_needs_nothing_else(folder, evaluate):
    (folder / "a").rename(folder / MARKUP)
    for name, broken in (("b", b"caf\xe9"), ("c", b"caf\xe8")):
        (folder / name).rename(folder / os.fsdecode(broken))
    (folder / MARKUP / os.fsdecode(b"<script>\xff.jpg")).write_bytes(b"")
    result, tags, texts = evaluate(folder.rename(folder.with_name("<script>"))), [], []
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda *tag: tags.append(tag), texts.append
    parser.feed(result.report)
    attributes = [pair for _, pairs in tags for pair in pairs]
    assert len(result.figures["classes"]) == 3 and MARKUP in texts
    assert "script" not in dict(tags) and not any(key.startswith("on") for key, _ in attributes)
    assert {value[:5] for key, value in attributes if key in ("src", "href")} == {"data:"}


def test_parameters_are_read_by_their_type():
    _, rma = parse_learners(" rma:sigma=0.1:similar_only=true:neighbourhood=full, euclidean")
    assert rma.parameters == {"sigma": 0.1, "similar_only": True, "neighbourhood": "full"}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--learners rca,magic", "Unknown learner 'magic'"),
        ("--learners rma:sigma=99", "'sigma' must be a number"),
        ("--learners rma:sigma=0.1,alpha=0", "as rma:sigma=0.1:alpha=0"),
        ("--descriptors smell", "unknown descriptor"),
        ("--rounds 7", "Each round needs a search"),
        ("--output nowhere/r.html", "Cannot write nowhere/r.html"),
        ("--output labels.csv", "must end in .html"),
        ("--output mine.html", "mine.json is no earlier evaluation"),
        ("", "Cannot read absent"),
    ],
)
def test_a_wrong_request_is_refused_before_the_source_is_read(evaluate, tmp_path, flags, cause):
    (tmp_path / "mine.json").write_text("{}")
    with pytest.raises((InvalidRequest, LearningError, UnknownDescriptor), match=cause):
        evaluate("absent", *flags.split())
    assert [path.name for path in tmp_path.iterdir()] == ["mine.json"]
