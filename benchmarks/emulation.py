"""Runs the built packages with no network, on processors other than the one that built them.

Give it the folders of builds for bookworm, or let it build for amd64 and arm64.
"""

import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from edge.demo.models import photograph_bins
from edge.optics.frame import MAIN
from edge.simulation.hall import Hall
from provisioning.package.environment import FILES, NUMBA_CACHE, numba_variables
from provisioning.package.target import PREFIX, PROCESSORS, Target, run
from tests.rigs.device import pebbles, save_photos

# QEMU's model, and the class that the launcher names on it. Builds for arm64 run on a cortex-a76.
MODELS = {
    "amd64": {"Nehalem": "x86-64-v2", "Haswell,check=off": "x86-64-v3"},
    "arm64": {"cortex-a57": "generic"},
}


def perch(target, tree, work, *arguments, processor, model=None):
    variables = numba_variables(processor, NUMBA_CACHE)
    command = (PREFIX / "bin/perch", *arguments, "--json")
    printed = target.run_python(tree, *command, variables=variables, shared=work, model=model)
    return json.loads(printed.splitlines()[-1])


def numba_loops(target, tree, work, variables, model=None):
    printed = target.run_python(tree, "/mnt/warm.py", variables=variables, shared=work, model=model)
    return json.loads(printed)


def try_packages(target, packages, work):
    tree = work / str(target)
    run("dpkg-deb", "--extract", next(packages.glob("perch_*.deb")), tree)
    is_native = target == target.native
    for model, processor in MODELS[target.architecture].items():
        loops = numba_loops(target, tree, work, numba_variables(processor, NUMBA_CACHE), model)
        print(f"{target} on {model}: numba {loops}", flush=True)
        if loops["compiled"] or not loops["loaded"]:
            sys.exit("numba's cache was missed")

    on = {"processor": processor, "model": None if is_native else model}
    if is_native:
        loops = numba_loops(target, tree, work, {"NUMBA_CACHE_DIR": str(NUMBA_CACHE)})
        print(f"{target}, with no class of processor named: numba {loops}")
        perch(target, tree, work, "train", "fill", "/mnt/bins", "--out", "/mnt/bin.perch", **on)
        print(f"{target} trained a fill model on the backbone that it brought", flush=True)
    for subject in (("size", "/mnt/pebbles", "--mm-per-px=1"), ("/mnt/bin.perch", "/mnt/bin")):
        reading = perch(target, tree, work, "measure", *subject, **on)
        values = {k: v for k, v in reading["values"].items() if k in ("d50_mm", "level_pct")}
        print(f"{target} measured {reading['status']} {values}", flush=True)
        if reading["status"] != "ok":
            sys.exit(reading["reason"])


def save_bins(work):
    """A small set to train on, and in `bin` one of its photos."""
    samples = photograph_bins(Hall(fill_hours=5), np.linspace(0, 57_600, 12))
    photos = [sample.read_frames()[MAIN].pixels[..., ::-1] for sample in samples]
    rows = (f"{n:03}.png,{s.cells['label']},{s.group}\n" for n, s in enumerate(samples))
    save_photos(work / "bins", photos)
    (work / "bins/labels.csv").write_text(f"file,label,group\n{''.join(rows)}")
    with_a_bin = next(n for n, sample in enumerate(samples) if sample.cells["label"].isdigit())
    save_photos(work / "bin", [photos[with_a_bin]])


def main():
    with TemporaryDirectory(prefix="perch-emulation-") as name:
        work = Path(name)
        shutil.copy(FILES / "warm.py", work)
        save_photos(work / "pebbles", [pebbles()])
        save_bins(work)
        build = (sys.executable, "-m", "provisioning.package", "--release=bookworm", "--out", name)
        folders = sys.argv[1:] or [run(*build, "--arch", arch).strip() for arch in PROCESSORS]
        builds = {Target(*Path(f).name.split("-")[1:]): Path(f) for f in folders}
        # The native one first: it trains the model that the other measures with.
        for target in sorted(builds, key=lambda target: target != target.native):
            try_packages(target, builds[target], work)


if __name__ == "__main__":
    main()
