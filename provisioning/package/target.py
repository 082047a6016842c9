"""A release on a processor: its own Python, unpacked into a folder, and a way to run that."""

import platform
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from os import cpu_count, geteuid
from pathlib import Path

from edge.inference.cache import cache_folder

PREFIX = Path("/opt/perch")
PROCESSORS = {"amd64": "x86_64", "arm64": "aarch64"}

_EMULATED = {"amd64": "Haswell,check=off", "arm64": "cortex-a76"}
_ARM_CORE = """\
processor : {}
CPU implementer : 0x41
CPU architecture: 8
CPU variant : 0x0
CPU part : 0xd07
CPU revision : 0

"""


@dataclass(frozen=True)
class Release:
    python: str
    glibc: str
    mirrors: Mapping[str, str]


RELEASES = {
    "bookworm": Release("3.11", "2.36", dict.fromkeys(PROCESSORS, "http://deb.debian.org/debian")),
    "jammy": Release(
        "3.10",
        "2.35",
        {
            "amd64": "http://archive.ubuntu.com/ubuntu",
            "arm64": "http://ports.ubuntu.com/ubuntu-ports",
        },
    ),
}


def run(*command: str | Path, cwd: Path | None = None) -> str:
    return subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, text=True, check=True).stdout


@dataclass(frozen=True)
class Target:
    codename: str
    architecture: str

    def __str__(self) -> str:
        return f"{self.codename}-{self.architecture}"

    @property
    def release(self) -> Release:
        return RELEASES[self.codename]

    @property
    def processor(self) -> str:
        return PROCESSORS[self.architecture]

    @property
    def native(self) -> "Target":
        """The same release, on the builder's processor."""
        names = {processor: name for name, processor in PROCESSORS.items()}
        return Target(self.codename, names[platform.machine()])

    @property
    def python(self) -> str:
        return f"python{self.release.python}"

    @property
    def site_packages(self) -> Path:
        return PREFIX / "lib" / self.python / "site-packages"

    @property
    def needs(self) -> list[str]:
        """The distribution's packages that the environment links to."""
        return [self.python, "ca-certificates", "libstdc++6", "libsystemd0", "zlib1g"]

    @property
    def folder(self) -> Path:
        """All that is kept from one build to the next."""
        return cache_folder() / "package" / str(self)

    def root(self) -> Path:
        """What Perch needs, unpacked, with the packages themselves in `debs`."""
        root, draft = self.folder / "root", self.folder / "root.part"
        if root.exists():
            return root
        shutil.rmtree(draft, ignore_errors=True)
        self.folder.mkdir(parents=True, exist_ok=True)
        mirror = self.release.mirrors[self.architecture]
        # Unpacking runs none of the packages' scripts, so it needs neither root nor an emulator.
        run(
            "mmdebstrap",
            "--quiet",
            "--variant=extract",
            f"--mode={'chrootless' if geteuid() else 'root'}",
            f"--architectures={self.architecture}",
            f"--include={','.join([*self.needs, 'python3-systemd'])}",
            '--extract-hook=mkdir "$1/debs" && cp "$1"/var/cache/apt/archives/*.deb "$1/debs"',
            self.codename,
            draft,
            *(f"deb {mirror} {self.codename}{suite} main" for suite in ("", "-updates")),
        )
        return draft.rename(root)

    def run_python(
        self,
        tree: Path,
        *arguments: str | Path,
        variables: Mapping[str, str] | None = None,
        shared: Path | None = None,
        model: str | None = None,
    ) -> str:
        """Run a package's tree where it will be installed, with no network.

        `shared` appears as /mnt. Another processor, or a `model` of one, is emulated.
        """
        options: list[str | Path] = ["--bind", self.root(), "/", "--proc", "/proc", "--dev", "/dev"]
        options += ["--tmpfs", "/tmp", "--bind", inside(tree, PREFIX), PREFIX]
        options += ["--ro-bind", "/sys", "/sys"]
        options += ["--unshare-net", "--die-with-parent", "--chdir", "/", "--clearenv"]
        for name, value in {"HOME": "/tmp", **(variables or {})}.items():
            options += ["--setenv", name, value]
        if shared:
            options += ["--bind", shared, "/mnt"]
        if self != self.native and self.architecture == "arm64":
            # LiteRT crashes if this file describes the cores of another architecture.
            cores = self.folder / "cpuinfo"
            cores.write_text("".join(map(_ARM_CORE.format, range(cpu_count() or 1))))
            options += ["--ro-bind", cores, "/proc/cpuinfo"]
        if model or self != self.native:
            emulator = f"/usr/bin/qemu-{self.processor}-static"
            options += ["--ro-bind", emulator, emulator, emulator]
            options += ["-cpu", model or _EMULATED[self.architecture]]
        return run("bwrap", *options, PREFIX / "bin/python", "-I", "-B", *arguments)


def inside(tree: Path, path: Path | str) -> Path:
    return tree / Path(path).relative_to("/")
