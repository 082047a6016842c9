from edge.station.schedule import Schedule

SECOND = 10**9


def run(work_s, first_s=0.0):
    """Due times in seconds, on a clock whose sleeps overshoot."""
    now = [round(first_s * SECOND)]

    def sleep(seconds):
        now[0] += round((seconds + 0.01) * SECOND)
        return False

    schedule, due = Schedule(1.0, 0, lambda: now[0]), []
    for seconds, due_ns in zip(work_s, schedule.ticks(now[0], sleep), strict=False):
        due.append(due_ns / SECOND)
        now[0] += round(seconds * SECOND)
    return due, schedule.skipped


def test_it_does_not_drift():
    assert run([0.3] * 10_000) == (list(range(10_000)), 0)


def test_an_overrun_skips_and_counts():
    assert run([0.1, 2.5, 0.1, 0.1]) == ([0, 1, 4, 5], 2)


def test_a_late_starter_measures_at_once_and_then_joins_the_others():
    assert run([0.1] * 3, first_s=7.4) == ([7.4, 8, 9], 0)
