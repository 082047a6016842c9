"""Commands to a device, and its replies."""

import json
import logging
from collections.abc import Callable
from dataclasses import dataclass

from edge.errors import InputError, PerchError
from edge.formats.records import MAX_RECORD_BYTES, Values, to_json

# Gets the whole command, and returns the fields of the reply or raises PerchError.
Handler = Callable[[Values], Values]

MAX_COMMAND_BYTES = 64_000
_MAX_ID_LENGTH = 128
_MAX_ERROR_LENGTH = 500

log = logging.getLogger(__name__)


def parse_command(payload: bytes) -> Values:
    """A JSON object with an `id` that a reply can repeat. Raises InputError for anything else."""
    if len(payload) > MAX_COMMAND_BYTES:
        raise InputError(f"a command is at most {MAX_COMMAND_BYTES} bytes, not {len(payload)}")
    try:
        command = json.loads(payload)
    except (ValueError, RecursionError) as error:
        raise InputError(f"a command is a JSON object: {error}") from None
    if not isinstance(command, dict):
        raise InputError('a command is a JSON object, such as {"id": "1", "command": "replay"}')
    if type(command.get("id")) not in (str, int) or len(str(command["id"])) > _MAX_ID_LENGTH:
        raise InputError(f"a command needs an 'id' of at most {_MAX_ID_LENGTH} characters")
    return command


def handle(command: Values, handler: Handler) -> str:
    """The reply, whatever the handler returns or raises."""
    try:
        return reply(command, handler(command))
    except PerchError as error:
        return refusal(command, error)
    except Exception:
        log.exception("The command %s failed", command.get("command"))
        return refusal(command, "the command failed; see the device's log")


def reply(command: Values, answer: Values) -> str:
    """The reply to a command that was understood. `answer` may set `ok` to false."""
    text = to_json({"ok": True, **answer, "id": command["id"]})
    if len(text) > MAX_RECORD_BYTES:
        return refusal(command, "the command ran, but its answer is over 64 KB")
    return text


def refusal(command: Values, error: object) -> str:
    return to_json({"ok": False, "error": str(error)[:_MAX_ERROR_LENGTH], "id": command.get("id")})


@dataclass(frozen=True)
class Replay:
    """Asks for the records `from_seq` to `to_seq`, both included."""

    store: str
    from_seq: int
    to_seq: int

    @classmethod
    def parse(cls, command: Values) -> "Replay":
        store, first, last = (command.get(key) for key in ("store", "from_seq", "to_seq"))
        if not isinstance(store, str):
            raise InputError("replay needs 'store', as the device's status gives it")
        if type(first) is not int or type(last) is not int or not 1 <= first <= last:
            raise InputError("replay needs whole numbers with 1 <= from_seq <= to_seq")
        return cls(store, first, last)
