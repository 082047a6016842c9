"""A push as a file, for `perch update` on units that no broker reaches."""

from pathlib import Path
from typing import Any

from edge.errors import InputError
from edge.files import write_atomically
from edge.fleet.context import Fleet
from edge.fleet.offering import new_version
from edge.fleet.rollouts.control import Caution, start
from edge.fleet.rollouts.library import Content
from edge.fleet.rollouts.planning import Plan
from edge.fleet.rollouts.releases import sign_content
from edge.fleet.rollouts.selection import Selection
from edge.fleet.rollouts.tables import ON_FILE
from edge.formats.bundles import pack_bundle, read_bundle
from edge.formats.changes import check_changeable
from edge.formats.model_parts import describe_model
from edge.formats.updates import Target

_MOST_RELEASE_BYTES = 60_000


def write_stick(
    fleet: Fleet, what: Path | dict[str, Any], selection: Selection, file: Path, who: str
) -> int:
    """A model or settings. The fleet need never have heard of the units. Raises InputError."""
    if isinstance(what, Path):
        model, contents = new = describe_model(what)
        content, parts = Content.of(model), model.parts
        plan = Plan("model", content.title, selection, new=new)
    else:
        check_changeable(what)
        content, parts, contents = Content(settings=what), (), {}
        plan = Plan("settings", content.title, selection)
    bundle = sign_content(fleet, content, parts, contents, _target(selection), new_version())
    if len(bundle.signed.model_dump_json()) > _MOST_RELEASE_BYTES:
        raise InputError("too many names for one file; select the units by site or by tag")
    if file.exists():
        # An earlier update is the only thing that is written over.
        read_bundle(file)
    try:
        write_atomically(file, pack_bundle(bundle))
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}; choose another place") from None
    return start(fleet, plan, who, Caution(), ON_FILE)


def _target(selection: Selection) -> Target:
    if both := [name for name in selection.devices if "/" in name]:
        site, _, device = both[0].partition("/")
        raise InputError(f"{both[0]}: for a file, write it as --site {site} --device {device}")
    return Target(**vars(selection))
