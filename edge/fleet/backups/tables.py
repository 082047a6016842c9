"""The files that the fleet keeps, of units and for them. Times are Unix seconds."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Integer, LargeBinary, Table, Text

from edge.fleet.database import KEY, metadata

# The files of all backups and models, each once however many units have it.
parts = Table(
    "parts",
    metadata,
    Column("sha256", KEY, primary_key=True),
    Column("length", BigInteger, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

# The models that were pushed, and those that a push displaced. Their files are in `parts`.
models = Table(
    "models",
    metadata,
    Column("id", KEY, primary_key=True),
    Column("name", Text, nullable=False),
    Column("task", Text, nullable=False),
    Column("parts", JSON, nullable=False),
    Column("bytes", BigInteger, nullable=False),
    Column("method", Text, nullable=False),
    Column("accuracy", JSON, nullable=False),
    Column("time", Double, nullable=False, index=True),
    Column("origin", Text, nullable=False),
)

backups = Table(
    "backups",
    metadata,
    Column("device", KEY, primary_key=True),
    Column("site", KEY, primary_key=True),
    # Of its index, which is a part.
    Column("sha256", KEY, primary_key=True),
    # When the unit last came into this state.
    Column("time", Double, nullable=False),
    Column("stations", Integer, nullable=False),
    Column("has_pictures", Boolean, nullable=False),
)

replacements = Table(
    "replacements",
    metadata,
    Column("old_device", KEY, primary_key=True),
    Column("old_site", KEY, primary_key=True),
    Column("device", KEY, nullable=False, index=True),
    Column("site", KEY, nullable=False),
    Column("time", Double, nullable=False),
    Column("who", Text, nullable=False),
)
