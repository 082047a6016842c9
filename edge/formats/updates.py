"""Updates on the wire. A release is signed; its parts are vouched for by their hashes in it.

These go to a device on `commands`, each with an `id`. `edge.formats.bundles.deliver` speaks them.

{"command": "offer", "release": Signed(Release), "dry_run": false}
    -> {"ok": true, "need": {sha256: bytes held}, "updates": {slot: Progress}}
    `need` names only the parts that the device lacks. To resume, offer the same release again.
    Once nothing is needed, the device goes on by itself. A higher version displaces a lower one
    that is not yet switched to. A dry run starts nothing.
{"command": "chunk", "sha256": part, "offset": n, "data": base64 of at most CHUNK_BYTES}
    -> {"ok": true, "held": n}
    Go on from `held`. A chunk at any other offset is ignored, so repeating one is harmless.
{"command": "progress"}
    -> {"ok": true, ...FleetStatus}, as under `fleet` in `status`, but without the wait.

A refusal is {"ok": false, "reason": word, "error": sentence}. The reasons:
    trust       no_key, unsigned, wrong_key, retired_key, altered, malformed, expired
    address     other_device, other_task, older, replayed, forbidden (a key that may not change)
    transfer    oversized, damaged, no_room, busy (the last update is on probation), not_offered
    model       unusable, worse, constant, unsure, disagrees, slow, failed, crashed
    settings    unusable, failed, crashed, lost_broker
    either      superseded, stuck (it failed, and what it replaced no longer loads)
After one of RETRY, the same version may be offered again; after any other it is spent.

A slot is a station's name, for its model, or SETTINGS. Each slot has its own version floor, which
resets when the signing key rotates. A slot's `state` moves along
    receiving -> checking -> trial (models only) -> probation -> installed
and can end in `refused` (never used) or `reverted` (used, then undone). For a day, `installed` can
still become `reverted`. From `trial` on, each state is also an event `update_<state>` of that
station (of `device`, for settings), whose values are the Progress. An offer that is turned away
changes no slot, and is an `update_refused` of `device`.
"""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, model_validator

from edge.formats.model_zip import MEMBER_NAME
from edge.formats.records import DEVICE_STATION
from edge.formats.signatures import Hex32, Message, Statement

OFFER, CHUNK, PROGRESS = "offer", "chunk", "progress"
# In base64, with its envelope, this stays under 64 KB.
CHUNK_BYTES = 45_000
# No station can have this name.
SETTINGS = DEVICE_STATION
RETRY = frozenset({"oversized", "damaged", "no_room", "busy", "not_offered", "retired_key"})

ModelName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}$")]
State = Literal["receiving", "checking", "trial", "probation", "installed", "refused", "reverted"]
UNSWITCHED = ("receiving", "checking", "trial")
ENDED = ("installed", "refused", "reverted")


class Target(Message):
    """A device must match each list that is not empty; of `tags`, any one."""

    sites: tuple[str, ...] = ()
    devices: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    # Empty: every station of the release's task.
    stations: tuple[str, ...] = ()


class Part(Message):
    """One member of a .perch file. In a backup, its name means nothing."""

    name: str
    sha256: Hex32
    length: int = Field(ge=1)


class Release(Statement):
    """A model, as `task` and `parts`; or `settings`; or a backup, as `restore` and `parts`.

    Signed, it must fit one message. So a sender with many devices to name signs one for each,
    with the same version.
    """

    PURPOSE = "release"

    version: int = Field(ge=1, lt=2**53)
    target: Target
    # Records call a model "<name>@<hash>".
    name: ModelName
    # Unix time. Only a device whose clock is synced judges it.
    expires: float | None = None
    task: str | None = None
    parts: tuple[Part, ...] = ()
    # For a rollback: the model need not do as well as the one in use, but it must work. It
    # does not wait for a probation to end. With a task and no parts, it takes the model away.
    forced: bool = False
    # By dotted key, such as {"stations.left-bin.every": "10s"}; null removes a key. The station `*`
    # stands for each of the target's that has such a key. See edge.formats.changes.
    settings: dict[str, Any] = Field(default_factory=dict)
    # After a change under `mqtt`, the device goes back unless the broker answers within this time.
    broker_within_s: float = Field(300, gt=0, le=86400)
    # The hash of the part that describes a backup. It takes the slot SETTINGS, and has no trial.
    restore: Hex32 | None = None

    @property
    def is_model(self) -> bool:
        return not (self.settings or self.restore)

    @model_validator(mode="after")
    def _is_one_thing(self) -> "Release":
        needs_parts = not (self.settings or (self.is_model and self.forced))
        mixed = self.settings and (self.parts or self.restore)
        if mixed or (needs_parts and not self.parts) or (self.is_model and not self.task):
            raise ValueError("needs either a task and its model's parts, or settings")
        for part in self.parts if self.is_model else ():
            if not MEMBER_NAME.fullmatch(part.name):
                raise ValueError(f"{part.name[:80]!r} is no part of a model")
        return self


class Progress(Message):
    """How the newest release for a slot stands."""

    model_config = ConfigDict(extra="ignore")

    version: int
    name: str
    state: State
    reason: str | None = None
    error: str | None = None
    # Such as the model's name in records, and its scores beside the old one's.
    findings: dict[str, Any] = Field(default_factory=dict)


class FleetStatus(Message):
    """Under `fleet` in a device's `status`. The agent's extensions add keys of their own."""

    model_config = ConfigDict(extra="allow")

    # Of the newest signing key that the device has seen; 0 for none.
    epoch: int
    tags: tuple[str, ...]
    upload_photos: bool
    updates: dict[str, Progress]
    # The values of the last `update_refused` that changed no slot, since the daemon started.
    turned_away: dict[str, Any] | None = None
