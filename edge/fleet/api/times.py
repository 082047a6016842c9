"""Unix seconds as a record writes its time."""

from datetime import datetime, timedelta, timezone

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def iso(unix_s: float | None) -> str | None:
    """None also for a time beyond the calendar, which a broken clock or forecast can give."""
    if unix_s is None:
        return None
    try:
        moment = _EPOCH + timedelta(milliseconds=round(unix_s * 1000))
    except OverflowError:
        return None
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
