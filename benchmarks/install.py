"""Shows that `perch demo` runs when the last commit is installed as a user would install it."""

import json
import sys
import time
import venv
from pathlib import Path
from tempfile import TemporaryDirectory

from provisioning.package.environment import CHECKOUT
from provisioning.package.target import run


def build_wheel(folder: Path) -> Path:
    """From a clone, so that no uncommitted file can make up for a missing one."""
    run("git", "clone", "--quiet", CHECKOUT, "clone", cwd=folder)
    run(sys.executable, "-m", "build", "--quiet", "--outdir", "dist", "clone", cwd=folder)
    return next((folder / "dist").glob("*.whl"))


def install_and_demo(source: str, url: str) -> None:
    with TemporaryDirectory(prefix="perch-install-") as name:
        folder = Path(name)
        venv.create(folder / "venv", with_pip=True)
        programs = folder / "venv" / "bin"
        began = time.monotonic()
        requirement = f"perch-edge[demo] @ {url}"
        run(programs / "pip", "install", "--quiet", "--no-compile", requirement, cwd=folder)
        installed = time.monotonic()
        output = run(programs / "perch", "demo", "--seconds", "8", "--json", cwd=folder)
        ended = time.monotonic()
    *lines, count = map(json.loads, output.splitlines())
    measured = sorted({line["station"] for line in lines if line.get("status") == "ok"})
    print(
        f"{source}: installed in {installed - began:.0f} s, demo in {ended - installed:.0f} s, "
        f"{count['arrived']} of {count['stored']} records arrived, from {', '.join(measured)}",
        flush=True,
    )
    if not measured or set(measured) != {line["station"] for line in lines if "status" in line}:
        sys.exit(f"{source}: a station measured nothing")


def main() -> None:
    with TemporaryDirectory(prefix="perch-wheel-") as name:
        install_and_demo("wheel", build_wheel(Path(name)).as_uri())
    # Older releases of pip refuse a named requirement whose URL has no host.
    install_and_demo("git", CHECKOUT.as_uri().replace("file://", "git+file://localhost"))


if __name__ == "__main__":
    main()
