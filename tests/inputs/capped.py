"""Reads each file in a folder under a cap on memory, and prints the refusals as JSON."""

import json
import resource
import sys
from pathlib import Path

import psutil

from edge.errors import PerchError
from edge.fleet.collector.messages import MalformedError, parse_record
from edge.formats.bundles import read_bundle
from edge.formats.commands import parse_command
from edge.formats.table import read_table
from edge.inference.model_file import read_model
from edge.mqtt.connection import Message
from edge.optics.photos import read_photo
from edge.settings import read_settings

ROOM_BYTES = 400_000_000
CPU_S = 60
READERS = {
    ".yaml": read_settings,
    ".csv": read_table,
    ".png": read_photo,
    ".perch": read_model,
    ".update": read_bundle,
    ".command": lambda path: parse_command(path.read_bytes()),
    ".record": lambda path: parse_record(Message("perch/a/b/records/c", path.read_bytes(), False)),
}


def refusal(path):
    try:
        READERS[path.suffix](path)
    except (PerchError, MalformedError) as error:
        # Running into the cap is no quick refusal.
        return "out of memory" if isinstance(error.__context__, MemoryError) else str(error)
    return "accepted"


if __name__ == "__main__":
    cap = psutil.Process().memory_info().vms + ROOM_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_S, CPU_S))
    print(json.dumps({path.name: refusal(path) for path in Path(sys.argv[1]).iterdir()}))
