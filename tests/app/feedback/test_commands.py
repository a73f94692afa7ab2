import json

from tests.pictures import picture


def test_feedback_is_made_from_folders_exported_and_imported(api, command, tmp_path):
    api.upload({f"{'ab'[n % 2]}/{n}.png": picture(n) for n in range(4)})
    api.post("/feedback", image_id=1, relevant=[3], shown=[3], clicked=[3])
    made = command("feedback", "from", "folders", "--name", "b", json=False).stdout
    assert made == "Made 1 similar and 0 dissimilar pairs from 2 images with 1 label.\n"
    summary = command("feedback", "export", table := tmp_path / "marks.csv")
    assert [summary[name] for name in ("judgements", "pairs", "clicks", "left_out")] == [1, 1, 1, 0]
    piped = command("feedback", "export", "--format", "csv", json=False)
    assert piped.stdout_bytes == table.read_bytes()
    assert piped.stderr.startswith("Exported 1 judgement and 1 pair.")
    api.post("/lenses/default/reset")
    answer = command("feedback", "import", table)
    assert [answer[name]["imported"] for name in ("judgements", "pairs", "clicks")] == [1, 1, 1]


def test_an_import_prints_what_was_skipped_and_what_differs(command, tmp_path):
    judgement = {"query": [{"path": "a.png"}], "relevant": [{"path": "b.png"}, {"path": "c.png"}]}
    header = {"format": "likewise-feedback", "version": 2, "descriptors": ["hog"]}
    (tmp_path / "marks.json").write_text(json.dumps(header | {"judgements": [judgement]}))
    printed = command("feedback", "import", tmp_path / "marks.json", json=False).stdout
    assert "1 skipped" in printed and "Skipped 2 marks.\nDid not find 3 pictures" in printed
    assert "came from a lens with other descriptors: hog." in printed
