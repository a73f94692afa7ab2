import json

from tests.servers import run_likewise


def test_an_import_prints_what_was_skipped_and_what_differs(tmp_path):
    judgement = {"query": [{"path": "a.png"}], "relevant": [{"path": "b.png"}, {"path": "c.png"}]}
    document = {
        "format": "likewise-feedback",
        "version": 2,
        "descriptors": ["hog"],
        "judgements": [judgement],
    }
    (tmp_path / "marks.json").write_text(json.dumps(document))
    printed = run_likewise(
        "feedback", "import", tmp_path / "marks.json", "--data", tmp_path / "library"
    ).stdout
    assert "1 skipped" in printed and "Skipped 2 marks.\nDid not find 3 pictures" in printed
    assert "came from a lens with other descriptors: hog." in printed
