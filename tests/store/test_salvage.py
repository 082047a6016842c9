"""A database that cannot be opened at all."""

import shutil
import subprocess
import sys

import pytest

from tests.rigs.records import open_store, reading, stored

_KILLED_SALVAGE = """
import os, pathlib, sys
from edge.store import salvage
from tests.rigs.records import open_store

def die(*_):
    os._exit(9)

if sys.argv[2] == "record 900":
    whole = salvage._records_in
    salvage._records_in = lambda file: (die() if n == 900 else r for n, r in enumerate(whole(file)))
else:
    exec(f"{sys.argv[2]} = die")
open_store(pathlib.Path(sys.argv[1]))
"""


@pytest.mark.parametrize("page", [0, 2])
def test_a_database_that_cannot_be_opened_is_kept_and_its_records_saved(tmp_path, page):
    with open_store(tmp_path) as store:
        old = store.commit([reading()] * 50)
    content = bytearray((tmp_path / "perch.db").read_bytes())
    content[page * 4096 : (page + 1) * 4096] = b"\xff" * 4096
    (tmp_path / "perch.db").write_bytes(content)
    with open_store(tmp_path) as store:
        [new] = store.commit([reading()])
    records = stored(tmp_path)
    assert [record for record in records if record["store"] != new["store"]] == old
    [report] = [r["values"] for r in records if r.get("event") == "database_damaged"]
    assert report["saved"] == 50
    assert (tmp_path / report["kept"] / "perch.db").read_bytes() == content


def test_a_kill_at_any_step_of_a_salvage_costs_no_record(tmp_path):
    with open_store(tmp_path / "whole") as store:
        made = store.commit([reading(values={"bulk": "x" * 3000})] * 1000)
    with (tmp_path / "whole/perch.db").open("r+b") as file:
        file.write(bytes(4096))
    for step in ("salvage.keep_damaged", "salvage.log.error", "record 900"):
        folder = shutil.copytree(tmp_path / "whole", tmp_path / step)
        killed = subprocess.run([sys.executable, "-c", _KILLED_SALVAGE, folder, step], check=False)
        assert killed.returncode == 9
        with open_store(folder) as store:
            assert (store.health()["durable"], store.health()["disk"]["damaged"]) == (True, True)
        assert [record for record in stored(folder) if record["kind"] == "reading"] == made
        assert len(list(folder.glob("former/*"))) == 1


def test_photos_still_expire_after_their_list_is_lost(tmp_path):
    with open_store(tmp_path) as store:
        for _ in range(3):
            store.commit([reading()], photo=b"jpeg")
    (tmp_path / "photos/bin/mine.jpg").write_bytes(b"jpeg")
    with (tmp_path / "perch.db").open("r+b") as file:
        file.write(bytes(4096))
    with open_store(tmp_path, photo_quota="0MB") as store:
        store.commit([reading()], photo=b"jpeg")
    assert [path.name for path in tmp_path.rglob("*.jpg")] == ["mine.jpg"]


def test_a_former_store_that_is_damaged_hides_no_other_record(tmp_path):
    with open_store(tmp_path) as store:
        made = store.commit([reading()] * 2)
    (tmp_path / "former").mkdir()
    (tmp_path / "former/7f3c9a1e.db").write_bytes(b"\xff" * 4096)
    assert stored(tmp_path) == made
