"""Enrolment in a fleet of 10,000 units, beside the openssl command that scripts would run."""

import resource
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from edge.fleet.identity.register import Member, opened
from edge.formats.enrolment import Login, Request, Token, logins_at
from edge.provision.calling import redeem
from edge.provision.identity import Identity
from tests.rigs.enrolled import EnrolledFleet

UNITS, NEW = 10_000, 50


def cpu_s() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def main() -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        fleet = EnrolledFleet(folder)
        with opened(fleet.home.register) as register:
            for login in logins_at("plant-a", map(str, range(UNITS))):
                register.enter(Member(login, str(login), login.device, "x" * 700))

        def by_file(request: str, _: Token) -> None:
            fleet.authority.enrol(Request.parse(request.encode()))

        def by_token(request: str, token: Token) -> None:
            redeem(token, request)

        def by_openssl(request: str, _: Token) -> None:
            keys = ["-CA", fleet.home.authority_certificate, "-CAkey", fleet.home.authority_key]
            command = ["openssl", "x509", "-req", *keys]
            subprocess.run(command, input=request.encode(), capture_output=True, check=True)

        with fleet.desk():
            for enrol in (by_file, by_token, by_openssl):
                logins = [Login("plant-b", f"{enrol.__name__}-{n}") for n in range(NEW)]
                requests = [Identity(folder, login.device).request(login) for login in logins]
                tokens = fleet.authority.tokens(logins, 600)
                start_s = cpu_s()
                for request, token in zip(requests, tokens, strict=True):
                    enrol(request, token)
                print(f"{enrol.__name__}: {1000 * (cpu_s() - start_s) / NEW:.1f} ms of CPU a unit")


if __name__ == "__main__":
    main()
