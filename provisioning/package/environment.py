"""Fills /opt/perch: the libraries, Perch itself, the backbone and numba's cache."""

import shutil
import sys
from configparser import ConfigParser
from pathlib import Path
from tempfile import TemporaryDirectory

from edge.inference.backbones.catalogue import BROUGHT, PRETRAINED, WEIGHTS_FILE, find_weights
from provisioning.package.target import PREFIX, Target, inside, run

CHECKOUT = Path(__file__).resolve().parents[2]
FILES = Path(__file__).with_name("files")
NUMBA_CACHE = PREFIX / "share/numba"
# The launcher picks among these.
NUMBA_PROCESSORS = {"amd64": ("x86-64-v2", "x86-64-v3"), "arm64": ("generic",)}
# Libraries under licences of their own, each in a package of its own.
DRIVERS = {"perch-v4l2": "linuxpy", "perch-basler": "pypylon", "perch-rtsp": "av"}

# systemd-python has no wheels, and comes from the distribution.
_OTHER_EXTRAS = {"bench", "package", "systemd", "test", "train"}
_UV = (sys.executable, "-m", "uv", "--quiet")
_ENTRY = f"#!{PREFIX}/bin/python -IB\nfrom edge.cli import main\n\nmain(prog_name='perch')\n"


def install_libraries(target: Target) -> dict[str, list[str]]:
    """Bring each package's tree up to date, and return the pinned libraries that it holds."""
    manylinux = f"manylinux_{target.release.glibc.replace('.', '_')}"
    wheels = (
        f"--python-version={target.release.python}",
        f"--python-platform={target.processor}-{manylinux}",
        "--only-binary=:all:",
    )
    setup = ConfigParser()
    setup.read(CHECKOUT / "setup.cfg")
    extras = ",".join(sorted(set(setup["options.extras_require"]) - _OTHER_EXTRAS))
    with TemporaryDirectory() as name:
        wanted = Path(name, "wanted.txt")
        wanted.write_text(f"perch-edge[{extras}] @ {_build_wheel(Path(name)).as_uri()}")
        pins = run(*_UV, "pip", "compile", *wheels, "--no-header", "--no-annotate", wanted)
        packages = {library: package for package, library in DRIVERS.items()}
        held: dict[str, list[str]] = {package: [] for package in ("perch", *DRIVERS)}
        for pin in pins.splitlines():
            held[packages.get(pin.partition("==")[0], "perch")].append(pin)
        for package, lines in held.items():
            site = inside(target.folder / package, target.site_packages)
            wanted.write_text("\n".join(lines))
            # Copies, since compiled modules go by their source's time.
            run(*_UV, "pip", "sync", *wheels, "--link-mode=copy", "--target", site, wanted)
            _trim(site)
    return {package: [pin for pin in lines if "==" in pin] for package, lines in held.items()}


def make_environment(target: Target) -> None:
    """Tie the libraries to the release's Python, and compile them."""
    tree = target.folder / "perch"
    systemd = target.root() / "usr/lib/python3/dist-packages/systemd"
    shutil.copytree(systemd, inside(tree, target.site_packages) / "systemd", dirs_exist_ok=True)
    for package in ("perch", *DRIVERS):
        _compile(target, target.folder / package)
    _link_python(target, tree)
    entry = inside(tree, PREFIX / "bin/perch")
    entry.write_text(_ENTRY)
    entry.chmod(0o755)


def add_backbone(target: Target, choice: str) -> str:
    """The weights, from which a device makes graphs of any size. Returns the backbone's name."""
    name, weights = find_weights(choice, PRETRAINED)
    brought = inside(target.folder / "perch", PREFIX / BROUGHT)
    shutil.rmtree(brought, ignore_errors=True)
    (brought / name).mkdir(parents=True)
    shutil.copyfile(weights, brought / name / WEIGHTS_FILE)
    return name


def warm_numba(target: Target) -> None:
    for processor in NUMBA_PROCESSORS[target.architecture]:
        variables = numba_variables(processor, NUMBA_CACHE)
        target.run_python(
            target.folder / "perch", "/mnt/warm.py", variables=variables, shared=FILES
        )


def numba_variables(processor: str, cache: Path) -> dict[str, str]:
    return {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(cache)}


def _build_wheel(folder: Path) -> Path:
    """From a copy, so that nothing stale in the checkout's build folder gets in."""
    listed = run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=CHECKOUT)
    for name in filter(None, listed.split("\0")):
        if (CHECKOUT / name).exists():
            copy = folder / "source" / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, copy, follow_symlinks=False)
    run(*_UV, "build", "--wheel", "--out-dir", folder, folder / "source")
    return next(folder.glob("*.whl"))


def _trim(site: Path) -> None:
    # The scripts name the builder's Python, and direct_url.json a folder of the builder's.
    for folder in [site / "bin", *site.rglob("tests")]:
        shutil.rmtree(folder, ignore_errors=True)
    for file in [site / ".lock", *site.glob("*.dist-info/direct_url.json")]:
        file.unlink(missing_ok=True)


def _compile(target: Target, tree: Path) -> None:
    """Byte code is the same on every processor, so it needs no emulator."""
    _link_python(target, tree)
    target.native.run_python(tree, "-S", "-m", "compileall", "-q", target.site_packages)
    shutil.rmtree(inside(tree, PREFIX / "bin"))
    inside(tree, PREFIX / "pyvenv.cfg").unlink()


def _link_python(target: Target, tree: Path) -> None:
    python = inside(tree, PREFIX / "bin/python")
    python.parent.mkdir(exist_ok=True)
    python.unlink(missing_ok=True)
    python.symlink_to(f"/usr/bin/{target.python}")
    settings = "home = /usr/bin\ninclude-system-site-packages = false\n"
    inside(tree, PREFIX / "pyvenv.cfg").write_text(settings)
