"""The rollouts' tables. Times are Unix seconds."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, Table, Text

from edge.fleet.database import ID, KEY, metadata

# A target's states. It has `stalled` once its trial has lasted a day.
WAITING, SENDING = "waiting", "sending"
TRYING, STALLED, WATCHING = "trying", "stalled", "watching"
DONE, FAILED, SKIPPED = "done", "failed", "skipped"
UNSENT = (WAITING, SENDING)
WITH_THE_UNIT = (TRYING, STALLED, WATCHING)
STATES = (*UNSENT, *WITH_THE_UNIT, DONE, FAILED, SKIPPED)

# The reason of a failure that the unit can still disprove.
SILENT = "silent"

# A rollout's states, beside DONE. One that is ON_FILE went out on a USB stick.
RUNNING, HALTED, CANCELLED, ON_FILE = "running", "halted", "cancelled", "on_file"

rollouts = Table(
    "rollouts",
    metadata,
    Column("id", ID, primary_key=True),
    # `model` or `settings`.
    Column("kind", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("selection", Text, nullable=False),
    Column("who", Text, nullable=False),
    Column("time", Double, nullable=False),
    # Unix milliseconds, so that it also rises over a lost database and from stick to stick.
    Column("version", BigInteger, nullable=False),
    # The rollout that this one takes back.
    Column("undoes", BigInteger),
    # How many targets each wave has reached at its end.
    Column("waves", JSON, nullable=False),
    Column("watch_s", Double, nullable=False),
    Column("tolerate_pct", Double, nullable=False),
    Column("state", KEY, nullable=False, index=True),
    Column("wave", Integer, nullable=False),
    # Why it is halted.
    Column("reason", Text),
)

targets = Table(
    "rollout_targets",
    metadata,
    Column("rollout", BigInteger, primary_key=True, autoincrement=False),
    Column("device", KEY, primary_key=True),
    Column("site", KEY, primary_key=True),
    # A station, or edge.formats.updates.SETTINGS.
    Column("slot", KEY, primary_key=True),
    # Lower ones are offered a place first.
    Column("turn", Integer, nullable=False),
    # What it is to get, and what it had: each a `Content`.
    Column("content", JSON, nullable=False),
    Column("before", JSON(none_as_null=True)),
    Column("state", KEY, nullable=False),
    # One word, and a sentence.
    Column("reason", Text),
    Column("error", Text),
    # Of the release that it was offered.
    Column("version", BigInteger),
    # These two are set when it takes a place.
    Column("wave", Integer),
    Column("started_at", Double),
    Column("switched_at", Double),
    # When it is to be tried or asked next.
    Column("due_at", Double, nullable=False),
    Column("findings", JSON(none_as_null=True)),
    # A failure that somebody has seen, and resumed the rollout in spite of.
    Column("excused", Boolean, nullable=False),
    Index("targets_in_turn", "rollout", "state", "excused", "turn"),
    Index("targets_of_unit", "device", "site", "slot", "rollout"),
    Index("targets_due", "state", "due_at"),
)

# Who did what to a rollout. The service signs its own entries `perch`.
journal = Table(
    "rollout_journal",
    metadata,
    Column("id", ID, primary_key=True),
    Column("rollout", BigInteger, nullable=False, index=True),
    Column("time", Double, nullable=False),
    Column("who", Text, nullable=False),
    Column("text", Text, nullable=False),
)
