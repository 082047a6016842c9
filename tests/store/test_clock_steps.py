from edge.clock import Moment
from tests.rigs.records import open_store, reading, stored


def test_clock_set_gives_the_true_time_of_early_readings(tmp_path):
    with open_store(tmp_path) as store:
        store.commit([reading(moment=Moment(10, False, "b", 10))])
    with open_store(tmp_path) as store:
        store.commit([reading(moment=Moment(1_800_000_060, True, "b", 60))])
        # A slow station, a steady clock and a new boot are no steps.
        store.commit([reading(moment=Moment(50, False, "b", 50))])
        store.commit([reading(moment=Moment(1_800_000_070, True, "b", 70))])
        store.commit([reading(moment=Moment(5, False, "c", 5))])
    early, *later = stored(tmp_path)
    [event] = [record for record in later if record["kind"] == "event"]
    assert (event["event"], event["station"], event["boot"]) == ("clock_set", "device", "b")
    assert event["values"]["boot_unix_s"] + early["uptime_s"] == 1_800_000_010


def test_a_sync_without_a_step_is_reported_too(tmp_path):
    with open_store(tmp_path) as store:
        store.commit([reading(moment=Moment(100 + n, n > 0, "b", n)) for n in range(3)])
    assert [record.get("event") for record in stored(tmp_path)] == [None, None, None, "clock_set"]
