"""The part of `console` that times its pages on a large store."""

import sqlite3
import statistics
from contextlib import closing
from pathlib import Path

from benchmarks.console_common import AT_REST, BINS, PAGES, device
from tests.rigs.broker import wait_until
from tests.rigs.device import stored


def grow_store(folder: Path, minutes: int) -> None:
    """In place of each bin's one reading, a copy of it for every minute up to now."""
    with closing(sqlite3.connect(folder / "data/perch.db")) as database, database:
        database.executescript(
            f"""
            CREATE TEMP TABLE patterns AS
                SELECT row_number() OVER () AS place, latest.station, json
                FROM latest JOIN records USING (seq);
            DELETE FROM records;
            WITH RECURSIVE minutes(n) AS (
                SELECT 0 UNION ALL SELECT n + 1 FROM minutes WHERE n < {minutes - 1}
            )
            INSERT INTO records
                SELECT n * {len(BINS)} + place, station, json_set(
                    json, '$.seq', n * {len(BINS)} + place, '$.values.level_pct', n % 600 / 6.0,
                    '$.time', strftime('%Y-%m-%dT%H:%M:%fZ', 'now', (n - {minutes}) || ' minutes')
                )
                FROM minutes CROSS JOIN patterns;
            REPLACE INTO latest SELECT station, max(seq) FROM records GROUP BY station;
            UPDATE store SET last_seq = {minutes * len(BINS)}, sent_seq = {minutes * len(BINS)};
            """
        )


def page_times(folder: Path, minutes: int) -> None:
    with device(folder, AT_REST):
        wait_until(lambda: len(stored(folder, kind="reading")) == len(BINS), 120)
    grow_store(folder, minutes)
    size_mb = (folder / "data/perch.db").stat().st_size / 1e6
    print(f"pages on {minutes * len(BINS):,} records, {size_mb:.0f} MB: median, and CPU time")
    with device(folder, AT_REST) as (daemon, client):
        for path in PAGES:
            client.get(path).raise_for_status()
            cpu_s = sum(daemon.cpu_times()[:2])
            waits_s = [client.get(path).elapsed.total_seconds() for _ in range(20)]
            cpu_ms = 1000 * (sum(daemon.cpu_times()[:2]) - cpu_s) / len(waits_s)
            print(f"  {path}: {1000 * statistics.median(waits_s):.0f} ms, {cpu_ms:.0f} ms")
        export = client.get("/records.csv?station=copper&period=month")
        rows = export.content.count(b"\n") - 1
        print(f"  CSV of {rows:,} rows: {export.elapsed.total_seconds():.1f} s", flush=True)
