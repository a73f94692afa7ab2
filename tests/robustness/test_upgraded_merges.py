"""Merges that format 2 left in the trash can be undone in any order."""

import random
import zipfile
from pathlib import Path
from unittest.mock import Mock

import pytest

from tests.app.copies.test_merging import shown, stock

LIBRARY = Path(__file__).with_name("format_2_merges.zip")
"""What `merge_chains` left behind under format 2."""


def merge_chains(api):
    model = stock(api, random.Random(0))
    for keep, remove in ((2, [3, 4]), (6, [5]), (1, [2])):
        api.post("/duplicates/merge", keep=keep, remove=remove)
        model.merged_into |= dict.fromkeys(remove, keep)
    api.post("/trash", ids=[6])
    model.trashed.add(6)
    return model


@pytest.mark.parametrize("order", [(3, 5, 6, 2, 4), (6, 2, 4, 5, 3)])
def test_each_restore_takes_back_what_its_merge_gave(opened, tmp_path, order):
    model = merge_chains(Mock())
    with zipfile.ZipFile(LIBRARY) as archive:
        archive.extractall(tmp_path)
    with opened(tmp_path) as api:
        for image in order:
            api.post("/trash/restore", ids=[image])
            model.merged_into.pop(image, None)
            model.trashed.discard(image)
            assert shown(api, api.library) == model.shown(), image
