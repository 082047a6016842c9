"""At start, before any model is loaded: go back from an update that keeps ending the daemon."""

import logging
from contextlib import suppress
from pathlib import Path

from edge import clock
from edge.config.writer import edited
from edge.errors import PerchError
from edge.files import write_atomically
from edge.formats.signatures import RefusedError
from edge.settings import Settings
from edge.settings_file import SettingsFile
from edge.store.store import Store
from edge.updates.ledger import Ledger, Update
from edge.updates.switches import undoing

MOST_CRASHES = 3
# A new boot is most often a power cut, but a model that takes all the memory can cause one too.
_REBOOT_COUNTS = 0.5
# Holds the boot's id from a start until a clean stop.
_RUNNING = "running"

log = logging.getLogger(__name__)


def recover(config: Path, settings: Settings, store: Store) -> Settings:
    """The settings to start with. A fault in here never keeps the device from measuring."""
    ledger, file = Ledger(settings.device.data_dir, store), SettingsFile(config)
    try:
        crashes = _mark_start(ledger.folder / _RUNNING)
        ledger.record_news()
        for update in ledger.updates.values():
            if update.switch or update.state in ("checking", "trial"):
                settings = _settle(ledger, update, crashes, file) or settings
    except (PerchError, OSError) as error:
        log.error("updates: %s", error)
    return settings


def mark_clean_stop(ledger: Ledger) -> None:
    # On a failing disk the stop must go on: the store and the link still have records to save.
    with suppress(OSError):
        (ledger.folder / _RUNNING).unlink()


def _mark_start(marker: Path) -> float:
    boot = clock.now().boot.encode()
    crashes = 0.0
    if marker.exists():
        crashes = 1 if marker.read_bytes() == boot else _REBOOT_COUNTS
    marker.parent.mkdir(exist_ok=True)
    write_atomically(marker, boot)
    return crashes


def _settle(ledger: Ledger, update: Update, crashes: float, file: SettingsFile) -> Settings | None:
    update = ledger.note(update, crashes=update.crashes + crashes)
    if update.crashes >= MOST_CRASHES and not update.reason:
        why = RefusedError("crashed", "the daemon ended again and again with this update")
        if update.switch is None:
            ledger.refuse(update, why)
            return None
        if not undoing(update.switch, file.read()) and update.state == "installed":
            ledger.note(update, switch=None)
            return None
        update = ledger.note(update, reason=why.reason, error=str(why))
    if not (update.reason and update.switch):
        return None
    text = edited(file.read(), undoing(update.switch, file.read()))
    settings = file.parse(text)
    file.write(text, keep_old=False)
    ledger.move(update, "reverted", switch=None)
    return settings
