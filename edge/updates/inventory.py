"""Lists what a spare would need of this device. A file is hashed again only once it has changed."""

import os
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from edge.config.plain import plain_values
from edge.errors import InputError
from edge.formats.backups import Backup, File, Model, StationBackup, is_picture
from edge.formats.model_parts import describe_model
from edge.formats.model_zip import sha256
from edge.host import Host
from edge.station.memory import read_memory
from edge.web.teaching.shelves import LABELLED

Reader = Callable[[], bytes]
Made = TypeVar("Made")

VIEW, REGISTERS = "view.json", "registers.json"
CALIBRATION_KEYS = ("scale", "lens", "align")

# A stream's address can hold its secret anywhere, also in the path.
_SECRET_KEYS = {"mqtt": ("username", "password"), "cameras": ("url",)}
_LABELS = (".csv", ".discarded", ".accepted")
_PICTURES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp", ".thumbnail")


class Inventory:
    """The device as it was when this was built. `files` and `pictures` read a part by its hash."""

    def __init__(self, host: Host, earlier: "Inventory | None") -> None:
        self.files: dict[str, Reader] = {}
        self.pictures: dict[str, Reader] = {}
        self._earlier = earlier._known if earlier else {}
        self._known: dict[object, Any] = {}
        self._host = host
        self._data_dir = host.settings.device.data_dir
        self._uploads = bool(host.settings.fleet and host.settings.fleet.upload_photos)
        text = host.settings_text
        settings = self._once(text, lambda: _without_secrets(plain_values(text)))
        stations = settings.get("stations") or {}
        backup = Backup(
            format=1,
            settings=settings,
            stations={name: self._station(name, keys) for name, keys in stations.items()},
            registers=self._file(self.files, self._data_dir / REGISTERS),
        )
        self.index = backup.model_dump_json(exclude_defaults=True).encode()
        self.digest = sha256(self.index)

    def _station(self, name: str, keys: dict[str, Any]) -> StationBackup:
        folder = self._data_dir / "stations" / name
        files = {VIEW: self._file(self.files, folder / VIEW, _set_up_alone)}
        pictures = {}
        if self._uploads:
            pictures[VIEW] = self._file(self.pictures, folder / VIEW, _first_looks)
        for path in sorted((folder / LABELLED).rglob("*")):
            inside = str(path.relative_to(folder))
            if path.is_symlink() or not inside.isprintable():
                continue
            if path.suffix in _LABELS:
                files[inside] = self._file(self.files, path)
            elif self._uploads and path.suffix.lower() in _PICTURES:
                pictures[inside] = self._file(self.pictures, path)
        calibration = {
            key: self._file(self.files, self._beside_settings(path))
            for key, path in _calibration_paths(keys)
        }
        return StationBackup(
            model=self._model(self._beside_settings(keys["model"])) if keys.get("model") else None,
            calibration=_present(calibration),
            files=_present(files),
            pictures=_present(pictures),
        )

    def _model(self, path: Path) -> Model | None:
        with suppress(OSError):
            if model := self._once(_stamp(path), lambda: _whole_model(path)):
                for part in model.parts:
                    readers = self.pictures if is_picture(part) else self.files
                    readers[part.sha256] = partial(_member, path, part.name)
                return model
        return None

    def _file(
        self,
        readers: dict[str, Reader],
        path: Path,
        read: Callable[[Path], bytes] = Path.read_bytes,
    ) -> File | None:
        with suppress(OSError):
            file = self._once((read, *_stamp(path)), lambda: _described(read(path)))
            readers[file.sha256] = partial(read, path)
            return file
        return None

    def _once(self, key: object, make: Callable[[], Made]) -> Made:
        self._known[key] = self._earlier[key] if key in self._earlier else make()
        return self._known[key]

    def _beside_settings(self, path: object) -> Path:
        return self._host.config.absolute().parent / os.path.expanduser(str(path))  # noqa: PTH111


def _without_secrets(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: _without(value, _SECRET_KEYS.get(key, ())) for key, value in settings.items()}


def _without(value: Any, keys: tuple[str, ...]) -> Any:
    if not isinstance(value, dict):
        return value
    # A camera may be named `url`.
    return {k: _without(v, keys) for k, v in value.items() if k not in keys or isinstance(v, dict)}


def _calibration_paths(keys: dict[str, Any]) -> Iterator[tuple[str, object]]:
    for key in CALIBRATION_KEYS:
        if isinstance(given := keys.get(key), dict):
            yield from ((f"{key}.{band}", path) for band, path in given.items())
        elif given is not None:
            yield key, given


def _set_up_alone(path: Path) -> bytes:
    """What the scale and the model are bound to. The references are pieces of the picture."""
    return _view(path, most_looks=0)


def _first_looks(path: Path) -> bytes:
    """Later looks come and go with the light, and would cost a backup each time."""
    return _view(path, most_looks=1)


def _view(path: Path, most_looks: int) -> bytes:
    if (memory := read_memory(path)) is None:
        raise FileNotFoundError(path)
    references = {
        band: kept.model_copy(update={"looks": kept.looks[:most_looks], "ground": None})
        for band, kept in memory.references.items()
        if most_looks and kept.settled
    }
    return memory.model_copy(update={"references": references}).model_dump_json().encode()


def _whole_model(path: Path) -> Model | None:
    with suppress(InputError):
        return describe_model(path)[0]
    return None


def _member(path: Path, name: str) -> bytes:
    with zipfile.ZipFile(path) as archive:
        return archive.read(name)


def _stamp(path: Path) -> tuple[object, ...]:
    stat = path.stat()
    return path, stat.st_ino, stat.st_mtime_ns, stat.st_size


def _described(content: bytes) -> File:
    return File(sha256=sha256(content), length=len(content))


def _present(files: dict[str, File | None]) -> dict[str, File]:
    return {name: file for name, file in files.items() if file}
