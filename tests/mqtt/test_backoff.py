from edge.mqtt.backoff import Backoff


def test_delays_grow_to_a_limit_with_jitter():
    backoff = Backoff()
    delays = [backoff.next_s() for _ in range(40)]
    assert delays[0] <= 0.25
    assert all(15 <= delay <= 30 for delay in delays[20:])
    assert len(set(delays[20:])) > 1
