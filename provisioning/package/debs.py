"""Packs the trees, and gathers them in a folder that installs with no network."""

import hashlib
import shutil
from pathlib import Path

from provisioning.package.environment import CHECKOUT, DRIVERS, FILES, NUMBA_CACHE
from provisioning.package.target import Target, inside, run

_UNITS = CHECKOUT / "systemd"
_INSTALLED = {
    "lib/systemd/system/perch.service": _UNITS / "perch.service",
    "lib/systemd/system/perch-fleet.service": _UNITS / "perch-fleet.service",
    "lib/udev/rules.d/70-perch.rules": FILES / "perch.rules",
    "usr/lib/sysusers.d/perch.conf": _UNITS / "perch.sysusers",
    "usr/lib/tmpfiles.d/perch.conf": _UNITS / "perch.tmpfiles",
}
_SUMMARIES = {
    "perch": "turns a fixed camera above a bin or a belt into an industrial sensor",
    "perch-v4l2": "V4L2 cameras for Perch: linuxpy, under the GPL, version 3",
    "perch-basler": "Basler cameras for Perch: pypylon, with pylon under Basler's licence",
    "perch-rtsp": "RTSP cameras for Perch: PyAV, whose FFmpeg has parts under the GPL",
}


def pack(target: Target, package: str, version: str, pins: list[str], out: Path) -> None:
    tree = target.folder / package
    for folder in ("DEBIAN", "lib", "usr"):
        shutil.rmtree(tree / folder, ignore_errors=True)
    _write(
        tree / "usr/share/doc" / package / "copyright",
        f"{package}: {_SUMMARIES[package]}\n\n"
        f"The licence of each library is in its .dist-info folder in {target.site_packages}:\n\n"
        + "".join(f"{pin}\n" for pin in pins),
    )
    relations = {"Depends": f"perch (= {version})"}
    if package == "perch":
        _add_system_files(target, tree)
        needs = [*target.needs, f"libc6 (>= {target.release.glibc})", "systemd", "udev"]
        relations = {"Depends": ", ".join(needs), "Suggests": ", ".join(DRIVERS)}
    fields = {
        "Package": package,
        "Version": version,
        "Architecture": target.architecture,
        "Maintainer": "The Perch project",
        "Installed-Size": run("du", "-sk", tree).split()[0],
        **relations,
        "Description": _SUMMARIES[package],
    }
    _write(tree / "DEBIAN/control", "".join(f"{key}: {text}\n" for key, text in fields.items()))
    run("dpkg-deb", "--root-owner-group", "-Zzstd", "-z3", "--build", tree, out)


def add_installer(target: Target, out: Path) -> None:
    """With the distribution's packages that a minimal system lacks."""
    shutil.copytree(target.root() / "debs", out / "needs")
    _write(out / "install", (FILES / "install").read_text().replace("@TARGET@", str(target)), 0o755)
    (out / "Packages").write_text(run("dpkg-scanpackages", "needs", cwd=out))
    write_sums(out)


def write_sums(out: Path) -> None:
    debs = sorted(deb.relative_to(out) for deb in out.rglob("*.deb"))
    (out / "SHA256SUMS").write_text(run("sha256sum", "Packages", *debs, cwd=out))


def _add_system_files(target: Target, tree: Path) -> None:
    for name, source in _INSTALLED.items():
        _write(tree / name, source.read_text())
    for script in ("postinst", "prerm", "postrm"):
        _write(tree / "DEBIAN" / script, (FILES / script).read_text(), 0o755)
    indexes = b"".join(map(Path.read_bytes, sorted(inside(tree, NUMBA_CACHE).rglob("*.nbi"))))
    build = hashlib.sha256(indexes).hexdigest()[:12]
    _write(
        tree / "usr/bin/perch", (FILES / "launcher").read_text().replace("@BUILD@", build), 0o755
    )

    # A plant has no internet, so the manual comes along.
    docs = tree / "usr/share/doc/perch"
    scripts = shutil.ignore_patterns("*.py", "__pycache__")
    shutil.copytree(
        CHECKOUT / "docs", docs, ignore=scripts, copy_function=shutil.copyfile, dirs_exist_ok=True
    )
    shutil.copyfile(CHECKOUT / "LICENSE", docs / "LICENSE")
    notice = target.root() / "usr/share/doc/python3-systemd/copyright"
    shutil.copyfile(notice, docs / "copyright.systemd-python")


def _write(path: Path, text: str, mode: int = 0o644) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)
