"""The profile for AWS IoT: a policy for each unit and one for the fleet, and the settings."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

import yaml

from edge.errors import InputError
from edge.fleet.home import Home
from edge.fleet.identity.mosquitto import FLEET_LOGIN, FLEET_WRITES, UNIT_READS, UNIT_WRITES
from edge.fleet.keys import root_key
from edge.formats import certificates
from edge.formats.enrolment import Login

_RETAINED = ("latest/+", "status")
# AWS drops what passes 100 messages a second, counting both ways, and each reply had its command.
_MAX_RATE = 45


class Profile:
    def __init__(self, endpoint: str, account: str, *, retain: bool) -> None:
        """Raises InputError."""
        form = r"[a-z0-9-]+(?:\.ats)?\.iot\.([a-z0-9-]+)\.amazonaws\.com(\.cn)?"
        if not (match := re.fullmatch(form, endpoint)):
            raise InputError(
                f"--endpoint: '{endpoint}' is not NAME-ats.iot.REGION.amazonaws.com; "
                "'aws iot describe-endpoint --endpoint-type iot:Data-ATS' prints it"
            )
        if not re.fullmatch(r"[0-9]{12}", account := account.replace("-", "")):
            raise InputError("--account: needs the 12 digits of the AWS account")
        region, in_china = match.groups()
        partition = "aws-cn" if in_china else "aws-us-gov" if "-gov-" in region else "aws"
        self._arn = f"arn:{partition}:iot:{region}:{account}"
        self._retain = retain
        self.mqtt = {"url": f"mqtts://{endpoint}:8883", "retain": retain, "max_rate": _MAX_RATE}

    def files(self, logins: Sequence[Login], home: Home) -> dict[str, str]:
        """By name. The units are of one site."""
        batch = {
            "site": logins[0].site,
            "carry": ".",
            "mqtt": self.mqtt,
            "fleet": {"root_key": root_key(home.keys)},
        }
        fleet_key = certificates.read_key(home.fleet_key)
        return {
            "batch.yaml": yaml.safe_dump(batch, sort_keys=False),
            **{f"{login.device}.policy.json": self._unit_policy(login) for login in logins},
            f"{FLEET_LOGIN}.policy.json": self._fleet_policy(),
            f"{FLEET_LOGIN}.request": certificates.signing_request(FLEET_LOGIN, fleet_key),
        }

    def _unit_policy(self, login: Login) -> str:
        root = f"perch/{login}"
        connect = self._allow("Connect", [f"client/{login.site}:{login.device}"])
        connect["Condition"] = {
            "ForAllValues:StringEquals": {"iot:ConnectAttributes": ["LastWill"]}
        }
        statements = [
            connect,
            self._allow("Publish", _topics(root, UNIT_WRITES)),
            self._allow("Subscribe", (f"topicfilter/{root}/{name}" for name in UNIT_READS)),
            self._allow("Receive", _topics(root, UNIT_READS)),
        ]
        if self._retain:
            statements.append(self._allow("RetainPublish", _topics(root, _RETAINED)))
        return _document(statements)

    def _fleet_policy(self) -> str:
        return _document(
            [
                self._allow("Connect", [f"client/{FLEET_LOGIN}-*"]),
                self._allow("Publish", _topics("perch/+/+", FLEET_WRITES)),
                self._allow("Subscribe", ["topicfilter/perch/*", "topicfilter/$share/*/perch/*"]),
                self._allow("Receive", ["topic/perch/*", "topic/$share/*/perch/*"]),
            ]
        )

    def _allow(self, action: str, resources: Iterable[str]) -> dict[str, Any]:
        arns = [f"{self._arn}:{resource}" for resource in resources]
        return {"Effect": "Allow", "Action": f"iot:{action}", "Resource": arns}


def _topics(root: str, names: Iterable[str]) -> list[str]:
    # In a policy, + is a plain character.
    return [f"topic/{root}/{name}".replace("+", "*") for name in names]


def _document(statements: list[dict[str, Any]]) -> str:
    return json.dumps({"Version": "2012-10-17", "Statement": statements}, indent=2) + "\n"
