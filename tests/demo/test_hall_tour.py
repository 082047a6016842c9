from edge.demo.hall_tour import missing_from


def test_a_record_that_is_absent_or_altered_is_missing():
    stored = [{"seq": seq, "values": {"level_pct": 10}} for seq in (1, 2, 3)]
    arrived = {1: stored[0], 3: {"seq": 3, "values": {"level_pct": 11}}}
    assert missing_from(arrived, stored) == [2, 3]
