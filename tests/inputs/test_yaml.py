import re
from pathlib import Path
from typing import get_origin

import pytest

from edge.cameras.registry import DRIVERS, find_driver
from edge.config.loader import NAMED, TypingError
from edge.config.plain import plain_value, plain_values
from edge.config.reader import parse_section
from edge.config.section import Section
from edge.config.writer import edited
from edge.errors import InputError
from edge.fleet.home import FleetSettings
from edge.optics.calibration import Lens, Scale
from edge.provision.plan import Keyed, Plan
from edge.settings import Settings
from edge.station.settings import settings_for
from edge.tasks.registry import TASKS
from tests.rigs.samples import BATCH, DEVICE, FLEET, LENS, SCALE

FILES = {Settings: DEVICE, Lens: LENS, Scale: SCALE, FleetSettings: FLEET, Plan: BATCH}
NAMES = ("Hall", "photos", "Left-Bin", "belt", "Order")


def as_bytes(saved):
    return saved if isinstance(saved, bytes) else saved.encode()


def read(saved, section=Settings):
    return parse_section(as_bytes(saved), Path("device.yaml"), section)


def capital_keys(text):
    return re.sub(r"[\w-]+(?=:\s)", lambda key: key[0] if key[0] in NAMES else key[0].upper(), text)


def capital_choices(text):
    choices = "driver|scene|task|method|trigger|basis|kind|loop|every|behind_proxy|retain"
    return re.sub(rf"\b({choices}): ([\w.]+)", lambda pair: f"{pair[1]}: {pair[2].upper()}", text)


WAYS = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "windows-1252": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "tabs to indent": lambda text: re.sub("(?m)^ +", lambda s: "\t" * (len(s[0]) // 2), text),
    "tabs between": lambda text: text.replace(": ", ":\t").replace("\n", "\t\n\t\n\t# note\n"),
    "no-break spaces": lambda text: re.sub("(?<!Copper,) ", "\xa0", text),
    "typographic quotes": lambda text: re.sub(
        r'(url|title|site|host|kind): "?([^"#\n]*[^"#\s])"?', r"\1: “\2”", text
    ),
    "capital keys": capital_keys,
    "capital choices": capital_choices,
    "decimal commas": lambda text: re.sub(r"(?m)(: \d)\.(\d+s?)$", r"\1,\2", text),
    "percent": lambda text: text.replace("_pct: 80", "_pct: 80 %"),
    "backslashes": lambda text: re.sub(r"(data|frames|tls|stick)/", r"\1\\", text),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_file_reads_alike_however_it_was_typed(way):
    for section, clean in FILES.items():
        assert read(WAYS[way](clean), section) == read(clean, section)


@pytest.mark.parametrize("way", WAYS)
def test_an_update_changes_it_alike(way):
    changes = {("stations", "belt", "every"): "1h", ("stations", "belt", "window"): "5min"}
    changed = edited(as_bytes(WAYS[way](DEVICE)), changes)
    assert read(changed) == read(edited(DEVICE.encode(), changes)) != read(DEVICE)


def test_an_update_may_be_typed_so_too():
    typed = {"nearly_full_pct": "72,5 %", "trigger": "Command", "every": "0,5 S"}
    changes = {("stations", "Left-Bin", key): plain_value(text) for key, text in typed.items()}
    station = read(edited(DEVICE.encode(), changes)).stations["Left-Bin"]
    assert (station.nearly_full_pct, station.trigger, station.every) == (72.5, "command", 0.5)
    with pytest.raises(TypingError, match="ambiguous"):
        plain_value("[8, 11,2, 16]")


def test_a_secret_is_under_the_key_that_backups_leave_out():
    assert plain_values(capital_keys(DEVICE))["mqtt"]["password"] == "Hunter2"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("a\tB\xa0c", "a\tB\xa0c"), ("1,5", "1,5"), ("a\\b", "a\\b"), ('"“a” %"', "“a” %")],
)
def test_a_password_stays_as_typed(typed, meant):
    assert read(DEVICE.replace("Hunter2", typed)).mqtt.password.get_secret_value() == meant


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("  site", "\tsite", "line 3: .*indent with spaces only"),
        ("0.6", "1,200", "line 25: .*'1,200' is ambiguous; write 1200 or 1.200"),
        ("11.2", "11,2", "line 27: '11,2' is ambiguous"),
        ("scene: hall", "timeout: 1,5s", "line 6: .*a decimal needs a point"),
        ("frames/new", r'"frames\new"', "line 9: .*write the path with /"),
        ("frames/new", r'"frames\old"', "line 9: .*write paths with /"),
        ("frames/new", r"D:\frames", "line 9: .*on a Windows PC"),
        ("Copper, left", "“Bin #2”", "line 13: a typographic quote is not closed"),
        ("    every: 2s", "    every: 2s\n    Every: 3s", "line 25: .*repeats the key"),
        ("camera: Hall", "camera: hall", "line 16: .*the nearest is 'Hall'"),
    ],
)
def test_what_is_ambiguous_gets_its_line_and_cause(old, new, expected):
    with pytest.raises(InputError, match=f"device.yaml, {expected}"):
        read(DEVICE.replace(old, new))


def test_a_windows_code_page_gets_its_line():
    with pytest.raises(InputError, match="line 13: not UTF-8 text; save it as UTF-8"):
        read(DEVICE.replace("Copper", "Späne").encode("cp1252"))


def test_every_mapping_of_names_keeps_its_letter_case():
    sections = [Settings, Plan, FleetSettings, *map(settings_for, TASKS)]
    sections += [find_driver(driver).Settings for driver in DRIVERS]
    named = set()
    while sections:
        for key, field in sections.pop().model_fields.items():
            kinds = getattr(field.annotation, "__args__", ()) or [field.annotation]
            if get_origin(field.annotation) is dict:
                named |= {key} if field.annotation != Keyed else set()
            else:
                sections += [
                    k for k in kinds if type(k) is type(Section) and issubclass(k, Section)
                ]
    assert named == set(NAMED)
