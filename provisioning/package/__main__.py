import os
import shutil
import subprocess
from pathlib import Path

import click

from edge import __version__
from edge.errors import PerchError
from edge.inference.backbones.catalogue import DEFAULT
from provisioning.package import debs, environment
from provisioning.package.target import PROCESSORS, RELEASES, Target, run


@click.command()
@click.option("--release", type=click.Choice(list(RELEASES)), required=True)
@click.option("--arch", type=click.Choice(list(PROCESSORS)), required=True)
@click.option(
    "--backbone",
    default=DEFAULT,
    show_default=True,
    help="What the device trains on: a backbone's name, or a folder with its weights.",
)
@click.option(
    "--out",
    type=click.Path(path_type=Path, file_okay=False),
    default="dist",
    show_default=True,
    help="Where the folder perch-RELEASE-ARCH is made.",
)
def main(release: str, arch: str, backbone: str, out: Path) -> None:
    """Build the Debian packages, in a folder that installs with no network."""
    target = Target(release, arch)
    try:
        click.echo(_build(target, backbone, out / f"perch-{target}"))
    except PerchError as error:
        raise click.ClickException(str(error)) from None
    except subprocess.CalledProcessError as error:
        raise click.ClickException(f"{error.cmd[0]} failed; its reason is above") from None


def _build(target: Target, backbone: str, out: Path) -> Path:
    # The service's user must be able to read it all, and compiled modules go by the files' times.
    os.umask(0o022)
    os.environ.pop("SOURCE_DATE_EPOCH", None)
    # It rises with each commit, so that apt sees each build as an upgrade.
    commits = run("git", "rev-list", "--count", "HEAD", cwd=environment.CHECKOUT).strip()
    version = f"{__version__}-{commits}~{target.codename}"

    _say(f"Backbone: {environment.add_backbone(target, backbone)}")
    _say(f"Unpacking {target.python} of {target}")
    target.root()
    _say("Installing the libraries")
    pins = environment.install_libraries(target)
    environment.make_environment(target)
    _say("Warming numba's cache")
    environment.warm_numba(target)
    _say(f"Packing {version}")
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    for package, libraries in pins.items():
        debs.pack(target, package, version, libraries, out)
    debs.add_installer(target, out)
    return out


def _say(step: str) -> None:
    click.echo(step, err=True)


main(prog_name="./dev package")
