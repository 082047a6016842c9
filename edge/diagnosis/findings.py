"""What a check found."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """Anything `bad` makes a device unsafe to leave. Only an `ok` one has no cure."""

    check: str
    state: Literal["ok", "warn", "bad"]
    text: str
    cure: str | None = None


def safe_to_leave(findings: Iterable[Finding]) -> bool:
    return all(finding.state != "bad" for finding in findings)
