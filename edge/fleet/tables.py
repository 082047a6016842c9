"""The collector's tables. Any part may read them. Times are Unix seconds.

A device is named by `site` and `device` together: two sites may each have a `press-3`.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Double,
    FromClause,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    and_,
    literal_column,
    text,
)

from edge.fleet.database import ID, KEY, metadata


def _count(name: str) -> Column[int]:
    return Column(name, BigInteger, nullable=False, server_default="0")


def _only(condition: str) -> dict[str, Any]:
    return {"sqlite_where": text(condition), "postgresql_where": text(condition)}


devices = Table(
    "devices",
    metadata,
    Column("device", KEY, primary_key=True),
    Column("site", KEY, primary_key=True),
    # By the fleet's clock: its last sign of life, be it a status or a record.
    Column("seen_at", Double),
    # Null until a status has come.
    Column("online", Boolean),
    # When the fleet stored its last status or last will.
    Column("status_at", Double),
    # The newest full status, as it was sent. A last will leaves it, and the columns below, alone.
    Column("status", Text),
    Column("heartbeat_s", Double),
    Column("store", KEY),
    Column("run", KEY),
    Column("first_seq", BigInteger),
    Column("sent_seq", BigInteger),
    Column("last_seq", BigInteger),
    Column("clock", Text),
    # How far its clock was ahead of the fleet's, in its last live status.
    Column("clock_ahead_s", Double),
    # Counts of records: asked for, and never to be had. Then of its messages that were set aside.
    _count("missing"),
    _count("lost"),
    _count("set_aside"),
)

# A row for each station that has sent a reading, with its newest one.
stations = Table(
    "stations",
    metadata,
    Column("device", KEY, primary_key=True),
    Column("site", KEY, primary_key=True),
    Column("station", KEY, primary_key=True),
    Column("record_id", BigInteger, nullable=False),
    Column("store", KEY, nullable=False),
    Column("run", KEY, nullable=False),
    Column("seq", BigInteger, nullable=False),
    # The reading's time where that can be trusted, or else by its uptime, or else its arrival.
    Column("time", Double, nullable=False),
    Column("trusted", Boolean, nullable=False),
    Column("task", Text),
    Column("model", Text),
    Column("status", Text),
    Column("reason", Text),
    # Names, with commas between them.
    Column("alarms", Text, nullable=False),
    # JSON, or null for none.
    Column("context", Text),
    # From 0 to 1, over about the last 50 readings of this model. It rises as the model drifts.
    Column("uncertain_share", Double, nullable=False),
    # These three come from the newest `ok` reading. `value` is level, d50 or defect rate.
    Column("ok_time", Double),
    Column("value", Double),
    Column("full_at", Double),
)

records = Table(
    "records",
    metadata,
    # Rises in the order of commits, also with several collectors: paging by it skips nothing.
    Column("id", ID, primary_key=True, autoincrement=False),
    Column("device", KEY, nullable=False),
    Column("site", KEY, nullable=False),
    Column("store", KEY, nullable=False),
    Column("seq", BigInteger, nullable=False),
    Column("run", KEY, nullable=False),
    Column("station", KEY, nullable=False),
    # Null for a reading.
    Column("event", KEY),
    Column("status", Text),
    # The best that is known. `clock` is synced, unsynced or corrected.
    Column("time", Double, nullable=False),
    Column("clock", Text, nullable=False),
    Column("boot", KEY),
    Column("uptime_s", Double),
    Column("received_at", Double, nullable=False),
    # The message, byte for byte.
    Column("body", Text, nullable=False),
    Index("records_of_device", "device", "id"),
    Index("records_of_station", "device", "station", "id"),
    Index("records_by_station", "station", "id"),
    Index("records_by_site", "site", "id"),
    Index("records_in_time", "device", "site", "station", "time"),
    Index("events_in_time", "device", "site", "station", "time", **_only("event IS NOT NULL")),
    Index("events_in_order", "id", **_only("event IS NOT NULL")),
    Index("records_not_ok", "id", **_only("status <> 'ok'")),
    Index("records_unsynced", "device", "site", "boot", **_only("clock = 'unsynced'")),
)

# Spelt out, so that both databases see that a partial index fits.
NOT_OK = records.c.status != literal_column("'ok'")
UNSYNCED = records.c.clock == literal_column("'unsynced'")

# Which records the fleet holds of each start of a daemon. It decides what is a duplicate.
runs = Table(
    "runs",
    metadata,
    # The four columns below as one text, so that a batch finds its runs with one IN.
    Column("key", KEY, primary_key=True),
    Column("device", KEY, nullable=False),
    Column("site", KEY, nullable=False),
    Column("store", KEY, nullable=False),
    Column("run", KEY, nullable=False),
    # JSON: ranges of seq, such as [[1, 40], [44, 90]].
    Column("held", Text, nullable=False),
    # The highest sent_seq in a status of this run.
    Column("promised", BigInteger, nullable=False),
    # The seq that this run is known to start at.
    Column("start", BigInteger),
    Column("first_status_at", Double),
    Column("status_at", Double),
    Index("runs_of_device", "device", "site"),
)

# The devices whose gaps must be worked out again.
unchecked = Table(
    "unchecked",
    metadata,
    Column("device", KEY, primary_key=True),
    Column("site", KEY, primary_key=True),
)

gaps = Table(
    "gaps",
    metadata,
    Column("device", KEY, primary_key=True),
    Column("site", KEY, primary_key=True),
    Column("store", KEY, primary_key=True),
    # Empty where it is not known which run made the records.
    Column("run", KEY, primary_key=True),
    # `missing` is being asked for, and `lost` can no longer be had. `doubt` is no gap yet: the
    # fleet is asking whether a restored disk has used these numbers again.
    Column("state", KEY, primary_key=True),
    Column("from_seq", BigInteger, primary_key=True),
    Column("to_seq", BigInteger, nullable=False),
    # Why it is lost: dropped, other_store or overwritten.
    Column("reason", Text),
)

# When each boot began, from its `clock_set` event.
boots = Table(
    "boots",
    metadata,
    Column("device", KEY, primary_key=True),
    Column("site", KEY, primary_key=True),
    Column("boot", KEY, primary_key=True),
    Column("began", Double, nullable=False),
)

# From `renamed` events: the records of this store below `seq` may carry the old name.
renamings = Table(
    "renamings",
    metadata,
    Column("device", KEY, primary_key=True),
    Column("site", KEY, primary_key=True),
    Column("store", KEY, primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    Column("old_device", KEY, nullable=False),
    Column("old_site", KEY, nullable=False),
)

# The first and the last record whose time lies in each hour since 1970.
hours = Table(
    "record_hours",
    metadata,
    Column("hour", BigInteger, primary_key=True, autoincrement=False),
    Column("first_id", BigInteger, nullable=False),
    Column("last_id", BigInteger, nullable=False),
)

# A row for each block of a station's records, in the order of their arrival. See `peaks.py`.
peaks = Table(
    "peaks",
    metadata,
    Column("device", KEY, primary_key=True),
    Column("site", KEY, primary_key=True),
    Column("station", KEY, primary_key=True),
    Column("last_id", BigInteger, primary_key=True, autoincrement=False),
    Column("first_id", BigInteger, nullable=False),
    Column("earliest", Double, nullable=False),
    Column("latest", Double, nullable=False),
    # JSON: for each context, the lowest and highest point of each charted value.
    Column("points", Text, nullable=False),
)

# The newest 1,000 messages that could not be stored.
set_aside = Table(
    "set_aside",
    metadata,
    Column("id", ID, primary_key=True, autoincrement=False),
    Column("received_at", Double, nullable=False),
    Column("topic", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("size", Integer, nullable=False),
    Column("first_bytes", LargeBinary, nullable=False),
)

# Totals: records, duplicates, set_aside and replays. A row appears with its first count.
counters = Table("counters", metadata, Column("name", KEY, primary_key=True), _count("total"))


def same_unit(one: FromClause, other: FromClause) -> ColumnElement[bool]:
    return and_(one.c.device == other.c.device, one.c.site == other.c.site)


def same_station(one: FromClause, other: FromClause) -> ColumnElement[bool]:
    return and_(same_unit(one, other), one.c.station == other.c.station)


def leading(column: ColumnElement[str], wanted: Any) -> ColumnElement[bool]:
    """`column = wanted`, for a query that is ordered by this column and then by `id`.

    With a plain `=`, PostgreSQL would look for a busy device's records among everybody's.
    """
    return column.in_([wanted, wanted])
