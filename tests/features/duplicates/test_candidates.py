import numpy as np

from likewise.features.duplicates.candidates import LARGEST_FAMILY, MINIATURE_BYTES, candidate_pairs, families


def test_hashes_that_differ_in_four_bits_are_found_among_many():
    rng = np.random.default_rng(0)
    hashes = rng.integers(-(2**63), 2**63, 20_000)
    flips = np.bitwise_or.reduce(1 << rng.integers(0, 64, (4, 500)))
    hashes[500:1000] = hashes[:500] ^ flips
    assert candidate_pairs(hashes).tolist() == [[row, row + 500] for row in range(500)]


def test_a_crowd_of_flat_pictures_makes_one_family_from_few_pairs():
    count = 500
    pairs = candidate_pairs(np.zeros(count, np.int64))
    assert len(pairs) < 100 * count
    [group] = families(pairs, np.zeros((count, MINIATURE_BYTES), np.uint8), np.full((count, 2), 50))
    assert len(group) == count


def test_a_larger_crowd_is_cut_into_families_of_bounded_size():
    count = 2 * LARGEST_FAMILY + 2
    pairs = np.stack([np.arange(count - 1), np.arange(1, count)], axis=1)
    found = families(pairs, np.zeros((count, MINIATURE_BYTES), np.uint8), np.full((count, 2), 50))
    assert max(map(len, found)) <= LARGEST_FAMILY and sum(map(len, found)) == count
