import csv
import io
import json
import os
import re
import struct
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import pytest

from edge.arm import wire
from edge.config import loader, reader
from edge.fleet.collector import messages
from edge.formats import commands, model_zip, table
from edge.formats.model_zip import zipped
from edge.inference import rehearsal
from edge.optics import photos
from tests.rigs.fleet import record

ROOT = Path(__file__).parents[2]


def test_the_page_of_limits_gives_the_constants():
    rows = re.findall(r"\| ([^|]+) \| ([\d,]+) \|\n", (ROOT / "docs/limits.md").read_text())
    assert [(what, int(limit.replace(",", ""))) for what, limit in rows] == [
        ("bytes", reader.MAX_BYTES),
        ("values, with aliases expanded", loader.MAX_VALUES),
        ("levels of nesting", loader.MAX_DEPTH),
        ("bytes", table.MAX_BYTES),
        ("rows", table.MAX_ROWS),
        ("cells", table.MAX_CELLS),
        ("characters in a cell", csv.field_size_limit()),
        ("megapixels", photos.MAX_PIXELS / 10**6),
        ("bytes", photos.MAX_BYTES),
        ("MB, unpacked", model_zip.MAX_MODEL_MB),
        ("MB of its manifest", model_zip.MAX_MANIFEST_MB),
        ("bytes of its zip directory", model_zip.MAX_DIRECTORY_BYTES),
        ("bytes of address space", rehearsal.MAX_MEMORY_BYTES),
        ("seconds of CPU time", rehearsal.MAX_CPU_S),
        ("bytes", commands.MAX_COMMAND_BYTES),
        ("bytes", messages._MAX_BYTES),
        ("levels of nesting", messages._MAX_DEPTH),
        ("bytes", wire.MAX_LINE_BYTES),
    ]


def zip_bomb(name, claimed_bytes):
    """One member that unpacks to 2 GB, whatever it claims."""
    packer = zlib.compressobj(wbits=-15)
    megabyte = packer.compress(bytes(10**6)) + packer.flush(zlib.Z_FULL_FLUSH)
    content = bytearray(zipped({name: megabyte * 2000 + packer.flush()}))
    entry = content.rindex(b"PK\x01\x02")
    struct.pack_into("<H", content, entry + 10, zipfile.ZIP_DEFLATED)
    struct.pack_into("<I", content, entry + 24, claimed_bytes)
    return content


def bzip2_zip(name):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr(name, "{}")
    return buffer.getvalue()


def png(side):
    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    chunks = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0), b"IDAT0", b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))


def aliases():
    levels = (f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
    return f"a0: &a0 x\n{''.join(levels)}".encode()


def nested_record():
    return json.dumps(record(values={"a": json.loads("[" * 99 + "]" * 99)})).encode()


# A file whose name starts with "long" is then grown to 3 GB, with a hole.
BOMBS = {
    "long.yaml": (bytes, "over the limit"),
    "aliases.yaml": (aliases, "too many values"),
    "deep.yaml": (lambda: b"- " * 99_000, "nested too deeply"),
    "long.csv": (bytes, "over the limit"),
    "field.csv": (lambda: b"file\n" * 30 + b"x" * 19_000_000, "line 31: .*field limit"),
    "rows.csv": (lambda: b"file\n" + b"a\n" * 9_000_000, "100,000 rows"),
    "cells.csv": (lambda: b"file\n" * 30 + b"a," * 9_000_000, "2,000,000 cells"),
    "wide.png": (lambda: png(60_000), "100 megapixels"),
    "long.png": (lambda: png(8), "limit of 1 GB"),
    "long.perch": (lambda: b"PK\x03\x04", "limit of 500 MB"),
    "honest.perch": (lambda: zip_bomb("manifest.json", 2 * 10**9), "limit of 500 MB"),
    "lying.perch": (lambda: zip_bomb("manifest.json", 100), "damaged"),
    "manifest.perch": (lambda: zip_bomb("manifest.json", 4 * 10**8), "limit of 4 MB"),
    "deep.perch": (lambda: zipped({"manifest.json": b"[" * 10**6}), "damaged"),
    "long.update": (bytes, "damaged"),
    "honest.update": (lambda: zip_bomb("parts/a", 2 * 10**9), "limit of 500 MB"),
    "lying.update": (lambda: zip_bomb("parts/a", 100), "damaged"),
    "release.update": (lambda: zip_bomb("release.json", 4 * 10**8), "limit of 4 MB"),
    "bzip2.update": (lambda: bzip2_zip("release.json"), "damaged"),
    "many.update": (lambda: zipped({f"parts/{n:0200}": b"" for n in range(5000)}), "damaged"),
    "large.command": (lambda: b" " * 10**6, "at most 64000 bytes"),
    "deep.command": (lambda: b"[" * 60_000, "is a JSON object"),
    "large.record": (lambda: b" " * 10**6, "over 64 KB"),
    "deep.record": (lambda: b"[" * 30_000 + b"]" * 30_000, "not JSON"),
    "nested.record": (nested_record, "more than 32 deep"),
}


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bombs")
    for name, (make, _) in BOMBS.items():
        (folder / name).write_bytes(make())
        if name.startswith("long"):
            os.truncate(folder / name, 3 * 10**9)
    command = [sys.executable, "-m", "tests.inputs.capped", folder]
    child = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, check=False)
    for name in BOMBS:
        (folder / name).unlink()
    assert child.returncode == 0, child.stderr
    return json.loads(child.stdout)


@pytest.mark.parametrize("name", BOMBS)
def test_past_a_limit_comes_a_refusal_under_a_cap_on_memory(refusals, name):
    assert re.search(BOMBS[name][1], refusals[name])


def test_a_line_from_the_arm_counts_up_to_its_limit():
    longest = "x" * (wire.MAX_LINE_BYTES - len("*12345678"))
    assert wire.Decoder().feed(wire.encode(longest + "x") + wire.encode(longest)) == [[longest]]
