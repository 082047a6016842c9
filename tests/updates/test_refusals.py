import base64
import zipfile
from dataclasses import replace

import pytest

from edge import clock
from edge.errors import InputError
from edge.formats.bundles import Bundle, pack_bundle, read_bundle, split_model
from edge.formats.model_zip import sha256
from edge.formats.signatures import RefusedError
from edge.formats.updates import Part, Release, Target
from edge.settings import read_settings
from edge.updates.admission import admit
from tests.rigs.device import running_daemon
from tests.rigs.updates import Publisher, install, over_broker, progress, send

HEAD = "arrays/head.npy"


def refusal(bundle, ask):
    """The reason, whether it comes in a reply or later."""
    try:
        return install(bundle, ask, "bin")["reason"]
    except RefusedError as why:
        return why.reason


def with_head(bundle, change):
    (digest,) = (part.sha256 for part in bundle.release.parts if part.name == HEAD)
    return replace(bundle, contents={**bundle.contents, digest: change(bundle.contents[digest])})


def with_part(unit, name, content, length=None):
    parts, contents = split_model(unit.stock / "better.perch")
    part = Part(name=name, sha256=sha256(content), length=length or len(content))
    parts = (part, *(other for other in parts if other.name != name))
    return unit.publisher.bundle(
        {**contents, part.sha256: content}, name="m", task="fill", parts=parts
    )


def test_a_real_daemon_refuses_each_bad_update_and_keeps_measuring(unit, broker, size_model):
    unit.configure(broker=broker)
    publisher, ask = unit.publisher, over_broker(broker.subscriber)
    early, honest = unit.model("better"), unit.model("better")
    retold = honest.signed.model_copy(update={"text": honest.signed.text.replace(":101,", ":999,")})
    bad = [
        ("wrong_key", Publisher(unit.folder / "thief").model(unit.stock / "better.perch")),
        ("altered", replace(honest, signed=retold)),
        ("damaged", with_head(unit.model("better"), lambda head: head[:-1] + b"?")),
        ("oversized", with_head(unit.model("better"), lambda head: head + b"more")),
        ("oversized", with_part(unit, HEAD, b"endless", length=10**9)),
        ("other_device", unit.model("better", target=Target(devices=("press-4",)))),
        ("other_device", unit.model("better", target=Target(sites=("b",), devices=("press-3",)))),
        ("other_device", unit.model("better", target=Target(tags=("south",)))),
        ("other_task", publisher.model(size_model, "size")),
        ("other_task", unit.model("better", target=Target(stations=("belt",)))),
        ("unusable", publisher.model(size_model, "fill")),
        ("malformed", with_part(unit, "../../escaped", b"outside")),
        ("malformed", with_part(unit, "arrays/../../escaped.npy", b"outside")),
        ("malformed", unit.model("better", name="../escaped")),
        # Signed as it is, but the model's own manifest has another hash for it.
        ("unusable", mixed := with_part(unit, HEAD, b"another model's head")),
        ("replayed", mixed),
        ("older", early),
    ]
    with running_daemon(unit.config):
        broker.subscriber.wait_for("records")
        unsigned = {"command": "offer", "release": honest.release.model_dump()}
        assert ask(unsigned)["reason"] == "unsigned"
        chunk = {"sha256": "0" * 64, "offset": 0, "data": base64.b64encode(b"x").decode()}
        assert ask({"command": "chunk", **chunk})["reason"] == "not_offered"
        assert [refusal(bundle, ask) for _, bundle in bad] == [reason for reason, _ in bad]

        whole = unit.model("better")
        send(with_head(whole, lambda head: head[:-100]), ask)
        assert unit.measures_with() == "old"
        assert progress(ask, "bin")["state"] == "receiving"
        assert unit.outcomes() == [("refused", why) for why in ["unsigned", *(r for r, _ in bad)]]
        assert {(r["model"][:4], r["status"]) for r in unit.readings()} == {("old@", "ok")}
        assert not list(unit.folder.parent.rglob("escaped*"))
        assert ask({"command": "progress"})["turned_away"]["reason"] == "older"

        assert send(whole, ask) == 100
        assert install(whole, ask, "bin")["state"] == "installed"
    unit.start()
    with pytest.raises(InputError, match="was offered before: installed"):
        send(whole, unit.ask)


def offer(unit, bundle):
    return unit.daemon._signed["offer"]({"release": bundle.signed.model_dump()}).get("reason")


def test_a_damaged_download_may_be_sent_again(unit):
    unit.configure().start()
    bundle = unit.model("better")
    with pytest.raises(InputError, match="does not match its signed hash"):
        send(with_head(bundle, lambda head: head[::-1]), unit.ask)
    assert install(bundle, unit.ask, "bin")["state"] == "installed"


def test_missed_rotations_are_followed_and_reset_the_floor(unit):
    unit.configure().start()
    stolen, later = unit.model("backwards", version=2**52), unit.model("forty", version=2**52 + 1)
    assert offer(unit, stolen) is None
    assert offer(unit, unit.model("better")) == "older"
    for _ in range(3):
        unit.publisher.rotate()
    assert install(unit.model("better", version=1), unit.ask, "bin")["state"] == "installed"
    assert ("refused", "retired_key") in unit.outcomes()
    unit.stop()
    unit.start()
    assert offer(unit, later) == "retired_key"
    assert unit.ask({"command": "progress"})["epoch"] == 4


def test_without_a_key_or_without_room_nothing_is_taken(unit):
    unit.configure(fleet="fleet: {tags: [north]}\n").start()
    assert offer(unit, unit.model("better")) == "no_key"
    with pytest.raises(InputError, match="trusts nobody"):
        unit.ask(unit.publisher.order(unit.ask, "hello"))
    unit.stop()
    unit.configure(fleet=f"{unit.publisher.section}storage: {{keep_free: 900000GB}}\n").start()
    assert offer(unit, unit.model("better")) == "no_room"


def test_a_flood_of_refusals_cannot_fill_the_store(unit):
    unit.configure("every: 1h").start()
    for _ in range(50):
        with pytest.raises(InputError, match="not signed"):
            unit.ask({"command": "offer"})
    assert len(unit.outcomes()) == 30


def test_expiry_is_judged_only_on_a_synced_clock(unit):
    settings = read_settings(unit.configure().config)
    release = Release(version=1, target=Target(), name="s", expires=10, settings={"fleet.tags": []})
    late = clock.Moment(unix_s=11, synced=True, boot="b", uptime_s=1)
    assert admit(release, settings, replace(late, synced=False))
    assert admit(release, settings, replace(late, unix_s=9))
    with pytest.raises(RefusedError, match="expired"):
        admit(release, settings, late)


def test_a_bad_file_is_named_with_its_fault(unit):
    bundle, path = unit.model("better"), unit.folder / "stick.update"
    whole = pack_bundle(bundle)
    for content, message in (
        (whole[: len(whole) // 2], "cut short"),
        (b"", "cut short"),
        (pack_bundle(with_head(bundle, lambda head: head[:-1])), "altered or cut short"),
        ((unit.folder / "old.perch").read_bytes(), "name an update made by"),
        (pack_bundle(Bundle(bundle.release, {})), "is not signed"),
    ):
        path.write_bytes(content)
        with pytest.raises(InputError, match=message):
            read_bundle(path)
    path.write_bytes(whole)
    assert read_bundle(path) == bundle
    for file, read in ((path, read_bundle), (unit.folder / "old.perch", split_model)):
        with zipfile.ZipFile(file, "a") as archive:
            archive.writestr("parts/../../escaped", b"outside")
        with pytest.raises(InputError, match="holds the file 'parts/"):
            read(file)
