from benchmarks import bad_links


def test_a_backlog_drains_after_half_a_day_offline(tmp_path):
    count = bad_links.offline(tmp_path, days=0.5)
    assert count.is_whole, count
    assert count.made >= 144


def test_a_link_that_drops_and_loses_packets_costs_no_record(tmp_path):
    count = bad_links.flaky(tmp_path, drops=3, lossy_readings=10, stalls=0)
    assert count.is_whole, count


def test_records_that_the_broker_refuses_come_later(tmp_path):
    count = bad_links.refusing(tmp_path, readings=5)
    assert count.is_whole, count


def test_records_that_the_broker_discards_are_fetched_again(tmp_path):
    count = bad_links.discarding(tmp_path, readings=5)
    assert count.is_whole, count


def test_a_certificate_that_has_run_out_costs_no_record(tmp_path):
    count = bad_links.expired(tmp_path, readings=3)
    assert count.is_whole, count
