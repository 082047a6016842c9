"""How another module adds signed commands, files to fetch and status to the agent."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from edge.formats.records import Values


@dataclass(frozen=True)
class Source:
    """`read` gives the whole file of a name that the fleet chose, or raises PerchError.

    It is called once a fetch, and again only if that resumes after a restart or a pause. With
    `shows_photos`, the agent first checks `fleet.upload_photos`, and counts the bytes against
    `fleet.photos_per_day`.
    """

    read: Callable[[str], bytes]
    shows_photos: bool


@dataclass(frozen=True)
class Extension:
    # Each gets {"command": name, **arguments} once the signature holds. Raises PerchError.
    commands: Mapping[str, Callable[[Values], Values]] = field(default_factory=dict)
    sources: Mapping[str, Source] = field(default_factory=dict)
    # More keys for `fleet` in the device's status. It runs on the uplink's thread: be quick.
    status: Callable[[], Values] = dict
