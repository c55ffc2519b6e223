from itertools import combinations, product
from random import Random

import pytest

from harness.generator.covering import Covering


def rows_of(make, seed=0):
    design = Covering(make, Random(seed))
    return list(design.rows()), design


def pairs(rows):
    return {frozenset(pair) for row in rows for pair in combinations(row.items(), 2)}


def grid(sizes):
    return lambda chooser: {f"p{i}": chooser.choose(f"p{i}", range(n), ()) for i, n in enumerate(sizes)}


@pytest.mark.parametrize("seed", range(5))
def test_every_pair_meets_in_little_more_than_the_least_number_of_rows(seed):
    sizes = (3, 6, 2, 5, 4, 2, 3, 2)
    rows, design = rows_of(grid(sizes), seed)
    every = [{f"p{i}": each for i, each in enumerate(row)} for row in product(*map(range, sizes))]
    assert pairs(rows) == pairs(every)
    assert 6 * 5 <= len(rows) <= 1.5 * 6 * 5
    assert not design.abandoned


def test_a_seed_fixes_the_rows():
    assert rows_of(grid((4, 4, 4)))[0] == rows_of(grid((4, 4, 4)))[0] != rows_of(grid((4, 4, 4)), 1)[0]


def test_each_class_comes_in_the_first_rows():
    rows, _ = rows_of(grid((7, 3, 7, 5)))
    assert len({choice for row in rows[:7] for choice in row.items()}) == 7 + 3 + 7 + 5


def test_a_parameter_that_only_some_rows_have_meets_every_class_that_leads_to_it():
    def make(chooser):
        row = {"type": chooser.choose("type", "abc", ()), "rank": chooser.choose("rank", (1, 2, 3), ())}
        if row["rank"] > 1:
            row["axis"] = chooser.choose("axis", range(row["rank"]), ())
        return row

    every = [{"type": t, "rank": 1} for t in "abc"]
    every += [{"type": t, "rank": r, "axis": a} for t in "abc" for r in (2, 3) for a in range(r)]
    assert pairs(rows_of(make)[0]) == pairs(every)


def test_a_rare_class_masks_no_pair():
    def make(chooser):
        return {name: chooser.choose(name, (0, 1, 2), ("rare",)) for name in "abcd"}

    rows, _ = rows_of(make)
    plain = [row for row in rows if "rare" not in row.values()]
    assert len(pairs(plain)) == 6 * 3 * 3
    assert len(pairs(rows)) == 6 * 4 * 4
    alone = [row for row in rows if list(row.values()).count("rare") == 1]
    assert len(pairs(plain + alone)) == 6 * (4 * 4 - 1)


def test_pairs_that_make_no_row_are_given_up_and_the_rest_still_meet():
    def make(chooser):
        row = grid((3, 3, 3))(chooser)
        return None if row["p0"] == row["p1"] == 2 else row

    rows, design = rows_of(make)
    assert design.abandoned == {frozenset({("p0", 2), ("p1", 2)})}
    assert len(pairs(rows)) == 3 * 9 - 1


def test_a_design_without_a_valid_row_ends():
    assert rows_of(lambda chooser: grid((3, 3))(chooser) and None)[0] == []
