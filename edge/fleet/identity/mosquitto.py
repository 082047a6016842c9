"""Mosquitto's settings and ACL, and the systemd units that make it read a changed ACL."""

from edge.files import write_atomically
from edge.fleet.home import Home
from edge.fleet.identity.register import Register
from edge.mqtt.settings import is_loopback

FLEET_LOGIN = "perch-fleet"
# Under perch/SITE/DEVICE/. A unit reads its replies for the round trip of `perch doctor`.
UNIT_WRITES = ("records/+", "latest/+", "status", "replies")
UNIT_READS = ("commands", "replies")
FLEET_WRITES = ("commands",)

_NOTE = "# Written by Perch, which writes it again. Keep your own settings in another file."


def write_settings(home: Home) -> None:
    settings = home.settings
    is_local = is_loopback(settings.host)
    common = f"""\
certfile {home.broker_certificate}
keyfile {home.broker_key}
require_certificate true
use_identity_as_username true
allow_anonymous false
acl_file {home.acl}"""
    files = {
        home.broker_settings.name: f"""\
per_listener_settings true
set_tcp_nodelay true
max_packet_size 131072
# Room for a burst while a collector commits. What is dropped beyond it comes again by replay.
max_queued_messages 20000

# Units. The certificate's name is also the client id, so that none can throw another off.
listener {settings.unit_port} {settings.host if is_local else ""}
cafile {home.authority_certificate}
use_username_as_clientid true
{common}

# The fleet, which needs many client ids. So this port takes no certificate but the fleet's own.
listener {settings.fleet_port} {"127.0.0.1" if is_local else ""}
cafile {home.fleet_certificate}
{common}
""",
        "perch-acl.path": f"""\
[Unit]
Description=Watch the ACL of Perch's broker

[Path]
PathChanged={str(home.acl).replace("%", "%%")}

[Install]
WantedBy=multi-user.target
""",
        "perch-acl.service": """\
[Unit]
Description=Make Mosquitto read the ACL of Perch's broker
After=mosquitto.service
StartLimitIntervalSec=0

[Service]
Type=oneshot
ExecCondition=systemctl --quiet is-active mosquitto.service
# Not 'systemctl reload': Debian's unit does that by /bin/kill, which a minimal system lacks.
ExecStart=systemctl kill --kill-who=main --signal=HUP mosquitto.service
""",
    }
    for name, text in files.items():
        _write(home, name, text)


def write_acl(home: Home, register: Register) -> None:
    """Patterns admit whoever the authority certifies, so a first enrolment needs no reload."""
    lines = [
        *_unit_rules("pattern", "%u"),
        f"\nuser {FLEET_LOGIN}",
        *(f"topic read perch/+/+/{topic}" for topic in UNIT_WRITES),
        *(f"topic write perch/+/+/{topic}" for topic in FLEET_WRITES),
    ]
    for name, login in register.suffixed().items():
        lines += [f"\nuser {name}", *_unit_rules("topic", str(login))]
    lines += [f"\nuser {name}\ntopic deny #" for name in register.shut_out()]
    _write(home, home.acl.name, "\n".join(lines) + "\n")


def _unit_rules(kind: str, unit: str) -> list[str]:
    return [
        *(f"{kind} write perch/{unit}/{topic}" for topic in UNIT_WRITES),
        *(f"{kind} read perch/{unit}/{topic}" for topic in UNIT_READS),
    ]


def _write(home: Home, name: str, text: str) -> None:
    path = home.broker / name
    write_atomically(path, f"{_NOTE}\n{text}".replace(" \n", "\n").encode())
    # Whatever the umask: Mosquitto stops if it cannot read its ACL.
    path.chmod(0o644)
