from itertools import combinations

import numpy as np
import pytest
from PIL import Image

from benchmarks.people import load_study, main

COLOURS = [(200, 30, 30), (30, 200, 30), (30, 30, 200)]
COUNT = 24


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Pictures 0.png to 23.png, which take turns at three colours."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (pictures := tmp_path / "drawn" / "pictures").mkdir(parents=True)
    for n, noise in enumerate(np.random.default_rng(0).integers(-25, 25, (COUNT, 16, 16, 3))):
        Image.fromarray((COLOURS[n % 3] + noise).astype(np.uint8)).save(pictures / f"{n}.png")
    return pictures.parent


def rate(folder, alike):
    lines = (f"{a}.png,{b}.png,{alike(a, b):d}" for a, b in combinations(range(COUNT), 2))
    (folder / "ratings.csv").write_text("\n".join(["a,b,similarity", *lines]))


def test_a_lens_of_colour_agrees_with_those_who_rate_by_colour_and_not_with_the_contrary(folder, capsys):
    def table():
        main([str(folder), "--descriptors", "histogram", "--searches", "6", "--seeds", "1"])
        return [line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines()]

    rate(folder, lambda a, b: a % 3 == b % 3)
    titles, _, cells = table()
    assert titles == ["set", "at first", "after 6 searches", "worst change"]
    assert cells == ["drawn", "1.000", "1.000", "+0.000"]
    rate(folder, lambda a, b: a % 3 != b % 3)
    assert table()[2][1] == "0.000"


def test_choices_about_the_library_teach_and_only_those_about_the_other_pictures_are_scored(folder):
    # Sorted by name, every fourth is outside: 0, 12, 16, 2, 23 and 6.
    choices = [(0, 3, 1), (0, 9, 4), (2, 5, 3), (2, 3, 5), (0, 6, 1), (1, 4, 3), (1, 4, 0)]
    lines = (",".join(f"{n}.png" for n in choice) for choice in choices)
    (folder / "choices.csv").write_text("\n".join(["anchor,closer,farther", *lines]))
    study = load_study(folder, ["histogram"])
    [search] = study.answers.searches()
    assert study.data.labels[list(search)].tolist() == ["1.png", "4.png", "3.png"]
    assert study.agreements([1], seed=0) == [0.75, 0.75]

    (folder / "pictures" / "9.png").unlink()
    with pytest.raises(SystemExit, match=r"names the unknown picture '9\.png'"):
        load_study(folder, ["histogram"])
