"""An archive for whoever helps from afar. It holds no password, key or photo."""

import io
import json
import platform
import re
import shutil
import subprocess
import zipfile
from collections.abc import Callable, Iterator
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from pydantic import BaseModel, SecretStr

from edge.control import tell
from edge.diagnosis.doctor import consult, report
from edge.errors import PerchError
from edge.settings_file import SettingsFile
from edge.store.reader import read_records, read_span

_NEWEST_RECORDS = 2000
_JOURNAL = ["journalctl", "--unit=perch", "--lines=5000", "--output=short-iso", "--no-pager"]
_HIDDEN = "***"


def support_archive(config: Path) -> bytes:
    """A part that cannot be had is replaced by the reason. Raises InputError."""
    settings, _ = SettingsFile(config).read_usable()
    data_dir = settings.device.data_dir
    secrets: set[str] = set()
    # From the parsed settings, because the file's comments may hold anything.
    shown = _without_secrets(settings, secrets)
    parts: dict[str, Callable[[], str]] = {
        "settings.json": lambda: _json(shown),
        "status.json": lambda: _json(tell(data_dir, {"command": "status"})),
        "doctor.json": lambda: _json(report(consult(config))),
        "records.jsonl": lambda: _newest_records(data_dir),
        "journal.txt": _journal,
        "system.txt": lambda: "\n".join(_system(data_dir)),
    }
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, part in parts.items():
            try:
                text = part()
            except (PerchError, OSError) as error:
                name, text = f"{name}.missing", str(error)
            archive.writestr(name, _scrubbed(text, secrets))
    return content.getvalue()


def _without_secrets(value: Any, secrets: set[str]) -> Any:
    if isinstance(value, SecretStr):
        secrets.update(_secret_parts(value.get_secret_value()))
        return _HIDDEN
    if isinstance(value, BaseModel):
        value = {key: item for key, item in value if item is not None}
    if isinstance(value, dict):
        return {key: _without_secrets(item, secrets) for key, item in value.items()}
    if type(value) in (list, tuple):
        return [_without_secrets(item, secrets) for item in value]
    return value


def _secret_parts(secret: str) -> Iterator[str]:
    yield secret
    if secret.startswith("rtsp://"):
        url = urlsplit(secret)
        yield from (url.password or "", unquote(url.password or ""))
        yield from (value for _, value in parse_qsl(url.query) if len(value) > 5)


def _scrubbed(text: str, secrets: set[str]) -> str:
    """Perch logs no secret, but a library or a typing mistake may have."""
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", _HIDDEN, text)
    return re.sub(r"(?<=://)[^\s/@]+(?=@)", _HIDDEN, text)


def _json(value: Any) -> str:
    return json.dumps(value, indent=1, default=str, ensure_ascii=False)


def _newest_records(data_dir: Path) -> str:
    from_seq = read_span(data_dir).last_seq - _NEWEST_RECORDS + 1
    return "\n".join(read_records(data_dir, from_seq=from_seq))


def _journal() -> str:
    result = subprocess.run(_JOURNAL, capture_output=True, text=True, errors="replace", check=False)
    return result.stdout + result.stderr


def _system(data_dir: Path) -> Iterator[str]:
    yield f"{platform.platform()}, Python {platform.python_version()}"
    yield from Path("/proc/meminfo").read_text().splitlines()[:3]
    if data_dir.exists():
        yield str(shutil.disk_usage(data_dir))
        yield from (f"{path.name}: {path.lstat().st_size}" for path in sorted(data_dir.iterdir()))
    yield from sorted(f"{one.name} {one.version}" for one in metadata.distributions())
