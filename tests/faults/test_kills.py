import random

from benchmarks.kills import kill_at_random

VICTIMS = ["daemon", "daemon", "daemon", "broker"] * 3 + ["fleet"]


def test_kills_lose_no_record_and_reuse_no_seq(trial):
    outcome = kill_at_random(trial, VICTIMS, random.Random(1))
    assert outcome.moments["at work"], outcome
    assert outcome.count.is_whole, outcome
    assert outcome.vanished == outcome.without_photo == outcome.stray_files == 0
