from contextlib import closing

from edge.demo.live import LiveView


def reading(seq, level, alarms=()):
    record = {"kind": "reading", "task": "fill", "station": "copper", "status": "ok"}
    return {**record, "seq": seq, "values": {"level_pct": level}, "alarms": alarms}


def test_a_replayed_reading_joins_the_trend_and_does_not_replace_the_newest(capsys):
    with closing(LiveView()) as view:
        for record in (reading(1, 0), reading(4, 95, ["nearly_full"]), reading(2, 55)):
            view.record(record)
        view.tally(3, 1, 0)
    screen = capsys.readouterr().out
    for expected in ("95% full", "nearly_full", "▁▅█", "3 records, 1 by replay"):
        assert expected in screen
