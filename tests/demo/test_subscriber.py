from edge.demo.subscriber import gaps


def test_gaps_are_whole_runs_including_those_at_the_ends():
    assert gaps({3, 4, 6}, 1, 9) == [(1, 2), (5, 5), (7, 9)]
    assert gaps({1, 2}, 1, 2) == gaps(set(), 1, 0) == []
