import numpy as np
import pytest

from likewise.features.regions.codes import COLOURS, COUNT, colours_in, encoded, seen_in, spread, unit
from likewise.features.regions.space import Space
from likewise.features.regions.table import RegionTable

WIDTH = 384


def made_up(pictures, seed=0):
    """Regions around a hundred kinds of thing."""
    rng, count = np.random.default_rng(seed), pictures * COUNT
    kinds = np.random.default_rng(99).standard_normal((100, WIDTH), np.float32)
    seen = unit(kinds[rng.integers(100, size=count)] + rng.standard_normal((count, WIDTH), np.float32))
    colours = unit(rng.random((count, COLOURS), np.float32) ** 8)
    return encoded(seen, colours, np.tile([0, 0, 4, 4], (count, 1))).reshape(-1, COUNT)


@pytest.fixture(scope="module")
def regions():
    return made_up(2_500)


@pytest.fixture(scope="module")
def table(regions):
    return RegionTable.with_room(len(regions)).extended(range(1, len(regions) + 1), regions)


def test_a_code_keeps_a_vector_whose_numbers_are_of_very_different_sizes():
    rng = np.random.default_rng(0)
    seen = spread(unit(rng.standard_normal((50, WIDTH), np.float32) / np.arange(1, WIDTH + 1) ** 0.4))
    decoded = seen_in(encoded(seen, np.zeros((50, COLOURS)), np.zeros((50, 4), int)))
    assert np.einsum("ij,ij->i", unit(decoded), seen).min() > 0.92
    assert np.linalg.norm(decoded, axis=1).mean() == pytest.approx(0.94, abs=0.02)


def test_the_rotation_of_stored_codes_never_changes():
    assert np.packbits(spread(np.arange(WIDTH, dtype=np.float32)) > 0)[:6].tobytes().hex() == "35a9aca55aa6"


@pytest.mark.parametrize("colour", [0.15, 1])
def test_the_shortlist_holds_the_best_regions_of_the_allowed_pictures(regions, table, colour):
    flat, allowed, found = regions.ravel(), np.arange(len(regions)) % 10 != 3, []
    seen, colours = seen_in(flat), colours_in(flat)
    for place in range(0, len(flat), 5_000):
        scores = seen @ seen[place] + colours @ (colour * colours[place])
        best = np.argsort(np.where(allowed.repeat(COUNT), -scores, np.inf))[:10]
        shortlist = table.shortlist(seen[place], colour * colours[place], 400, allowed)
        assert allowed[shortlist // COUNT].all() and len(set(shortlist)) == len(shortlist) >= 400
        found.append(np.isin(best, shortlist[:100]).mean())
    assert np.mean(found) >= 0.95


def test_equal_pictures_and_a_few_allowed_ones_still_fill_the_shortlist(regions):
    same = np.broadcast_to(regions[0, 0], regions.shape)
    table, query = RegionTable.with_room(0).extended(range(len(same)), same), regions[1, :1]
    for allowed, count in ((np.ones(len(same), bool), 400), (np.arange(len(same)) < 2, 2 * COUNT)):
        assert len(table.shortlist(seen_in(query)[0], 0 * colours_in(query)[0], 400, allowed)) == count


def test_a_table_grows_without_changing_an_earlier_one(regions):
    query = seen_in(regions[4, 2:3])[0], np.zeros(COLOURS, np.float32)
    tables = [RegionTable.with_room(2)]
    for row in range(6):
        tables.append(tables[-1].extended([10 - row], regions[row : row + 1]))
    assert [len(one.shortlist(*query, 999, one.is_alive)) for one in tables] == [n * COUNT for n in range(7)]
    assert tables[-1].shortlist(*query, 5, tables[-1].is_alive)[0] == 4 * COUNT + 2
    assert tables[-1].rows_of(np.array([6, 99, 10])).tolist() == [4, 0]


@pytest.mark.parametrize("pictures", [0, 1, 200])
def test_a_region_is_its_own_best_match_in_the_space_of_a_library_of_any_size(regions, pictures):
    space, own = Space.fit(regions[:pictures]), regions[0]
    direction = space.of_things(np.hstack([seen_in(own), colours_in(own)]))[3]
    scores = space.of_regions(own) @ direction
    assert scores.argmax() == space.roughly(own, direction).argmax() == 3
    assert scores.max() == pytest.approx(space.best_score(direction), abs=0.01)
