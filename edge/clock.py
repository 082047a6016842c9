"""The time of a record, with what a consumer needs to judge and correct it."""

import ctypes
import time
from dataclasses import dataclass
from pathlib import Path

_LIBC = ctypes.CDLL(None)
_Timex = ctypes.c_char * 256
_TIME_ERROR = 5
_BOOT = Path("/proc/sys/kernel/random/boot_id").read_text()[:8]


@dataclass(frozen=True)
class Moment:
    unix_s: float
    synced: bool
    boot: str
    uptime_s: float


def now(*, check_sync: bool = True) -> Moment:
    """Asking whether the clock is synced takes most of the time. Unchecked, it counts as not."""
    return Moment(
        unix_s=time.clock_gettime(time.CLOCK_REALTIME),
        synced=check_sync and _kernel_is_synced(),
        boot=_BOOT,
        uptime_s=time.clock_gettime(time.CLOCK_BOOTTIME),
    )


def _kernel_is_synced() -> bool:
    # Every time daemon reports to the kernel. A zeroed struct only reads the state.
    return 0 <= _LIBC.adjtimex(_Timex()) < _TIME_ERROR
