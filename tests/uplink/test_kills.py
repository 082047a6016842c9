import random

from benchmarks.kills import kill_at_random


def test_kills_lose_no_record_and_reuse_no_seq(tmp_path):
    outcome = kill_at_random(tmp_path, ["daemon", "broker"] * 3, random.Random(1))
    assert outcome.committed > 0
    assert outcome.lost == outcome.reused == []
