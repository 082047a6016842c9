"""What needs no build. `./dev bench installation` tries the packages themselves."""

import json
import os
import re
import subprocess
import sys

import pytest

from edge.errors import InputError
from edge.inference.backbones import catalogue
from provisioning.package.environment import CHECKOUT, FILES, NUMBA_PROCESSORS
from provisioning.package.target import Target, run
from tests.rigs.device import pebbles, save_photos


@pytest.fixture
def launch(tmp_path):
    """Runs the launcher as an ordinary user, on a program that prints its environment."""
    (tmp_path / "opt/share/numba").mkdir(parents=True)
    (tmp_path / "opt/share/numba/loop.nbi").write_text("warm")
    programs = tmp_path / "opt/bin"
    programs.mkdir()
    for name, script in (("perch", 'env; echo "last=$2"'), ("id", "echo 1000")):
        (programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (programs / name).chmod(0o755)
    launcher = (FILES / "launcher").read_text().replace("/opt/perch", str(tmp_path / "opt"))

    def launched(**variables):
        variables = {"PATH": f"{programs}:{os.defpath}", "HOME": tmp_path / "a home", **variables}
        command = ["sh", "-c", launcher, "perch", "measure", "a photo.png"]
        printed = subprocess.check_output(command, env=variables, text=True)
        return dict(line.split("=", 1) for line in printed.splitlines())

    return launched


def test_the_launcher_gives_the_devices_settings_and_a_warm_cache(launch, tmp_path):
    seen = launch()
    assert (seen["PERCH_CONFIG"], seen["last"]) == ("/etc/perch/device.yaml", "a photo.png")
    assert seen["NUMBA_CPU_NAME"] in NUMBA_PROCESSORS[Target("bookworm", "").native.architecture]
    (copy,) = (tmp_path / "a home").rglob("loop.nbi")
    assert (str(copy.parent), copy.read_text()) == (seen["NUMBA_CACHE_DIR"], "warm")
    assert launch(PERCH_CONFIG="mine.yaml")["PERCH_CONFIG"] == "mine.yaml"


def test_the_launcher_needs_no_home(launch):
    assert launch(HOME="/proc/none")["last"] == "a photo.png"


def test_the_scripts_pass_shellcheck():
    scripts = [path for path in FILES.glob("*[!_]") if path.read_text().startswith("#!/bin/sh")]
    assert len(scripts) == 5
    subprocess.run(["shellcheck", *scripts], check=True)


def test_warming_leaves_nothing_to_compile(perch, tmp_path, monkeypatch):
    cache = tmp_path / "numba"
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(cache))
    assert json.loads(run(sys.executable, FILES / "warm.py"))["compiled"] > 0
    declared = {
        f"{path.stem}.{name}"
        for path in (CHECKOUT / "edge").rglob("*.py")
        for name in re.findall(r"@(?:compiled|numba\.).*\ndef (\w+)", path.read_text())
    }
    assert {index.name.partition("-")[0] for index in cache.rglob("*.nbi")} == declared

    warmed = sorted(cache.rglob("*"))
    photos = save_photos(tmp_path / "photos", [pebbles()])
    for method in ([], ["--method", "watershed"]):
        assert perch("measure", "size", photos, "--mm-per-px", "1", *method).returncode == 0
    assert sorted(cache.rglob("*")) == warmed


def test_the_backbone_that_was_brought_is_the_default_and_is_checked(tmp_path, monkeypatch):
    weights = tmp_path / catalogue.BROUGHT / "mobilenetv2" / catalogue.WEIGHTS_FILE
    weights.parent.mkdir(parents=True)
    weights.write_bytes(b"damaged")
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with pytest.raises(InputError, match=f"{weights}: not the weights"):
        catalogue.find_backbone(None)
