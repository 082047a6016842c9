"""Every check that a technician wants before leaving."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from edge.arm.settings import ARM_STATUS
from edge.control import NoDaemonError, tell
from edge.diagnosis.broker import check_broker
from edge.diagnosis.findings import Finding, safe_to_leave
from edge.diagnosis.machine import check_clock, check_disk
from edge.diagnosis.stations import check_stations
from edge.formats.records import Values
from edge.host import Host
from edge.settings import Settings
from edge.settings_file import SettingsFile


def examine(host: Host) -> list[Finding]:
    """From inside the daemon, so with its own rights, cameras and connection."""
    if stalled := host.stalled_stations():
        cure = "systemctl restart perch, and send perch support's archive"
        daemon = Finding("daemon", "bad", f"stalled: {', '.join(stalled)}", cure)
    elif problem := host.health().get("console_problem"):
        daemon = Finding("daemon", "warn", f"has no console: {problem}", "change console.listen")
    else:
        daemon = Finding("daemon", "ok", "runs")
    return [daemon, _check_file(host), *_check_services(host), *_check_parts(host.settings, host)]


def report(findings: list[Finding]) -> Values:
    return {"safe_to_leave": safe_to_leave(findings), "findings": list(map(asdict, findings))}


def consult(config: Path) -> list[Finding]:
    """Ask the running daemon; without one, check what can be checked. Raises InputError."""
    settings, problem = SettingsFile(config).read_usable()
    try:
        answer = tell(settings.device.data_dir, {"command": "diagnose"})
    except NoDaemonError:
        cure = "systemctl enable --now perch, or perch run"
        stopped = Finding("daemon", "bad", "does not run", cure)
        return [stopped, _settings_finding(problem), *_check_parts(settings, None)]
    return [Finding(**finding) for finding in answer["findings"]]


def _check_file(host: Host) -> Finding:
    settings, problem = SettingsFile(host.config).read_usable()
    problem = problem or host.health()["settings_problem"]
    if not problem and settings != host.settings:
        text = f"{host.config} has changes that are not applied, and so not checked"
        return Finding("settings", "bad", text, "systemctl reload perch, or send SIGHUP")
    return _settings_finding(problem)


def _settings_finding(problem: str | None) -> Finding:
    if problem is None:
        return Finding("settings", "ok", "valid")
    cure = "correct the file, then: systemctl reload perch. Until then the last good one is used"
    return Finding("settings", "bad", problem, cure)


def _check_services(host: Host) -> Iterator[Finding]:
    problems = host.health().get("service_problems", {})
    for section, problem in problems.items():
        yield Finding(section, "bad", problem, "correct that; the daemon tries again by itself")
    if host.settings.arm and "arm" not in problems:
        arm = host.obey({"command": ARM_STATUS})
        if not arm["online"]:
            yield Finding("arm", "bad", "does not answer", "check its power, cable and arm.port")
        elif arm["fault"]:
            cure = "make sure that it can move, then: perch tell clear_arm"
            yield Finding("arm", "bad", f"has stopped on a fault: {arm['fault']}", cure)
        else:
            yield Finding("arm", "ok", "answers")


def _check_parts(settings: Settings, host: Host | None) -> Iterator[Finding]:
    yield from check_stations(settings, host)
    yield check_disk(settings, host)
    yield check_clock()
    yield from check_broker(settings, host)
