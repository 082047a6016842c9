import asyncio
import math
import stat
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import pytest
from asyncua import Client, ua
from asyncua.crypto.security_policies import SecurityPolicyBasic256Sha256

from edge.errors import InputError
from edge.formats.records import Origin
from edge.plant.certificate import own_identity
from edge.plant.settings import OpcUaSettings
from tests.rigs.broker import DEADLINE_S, free_port
from tests.rigs.plant import device_on, running
from tests.rigs.records import open_store, reading


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    """One server for all, because it takes a second to start."""
    folder, port = tmp_path_factory.mktemp("opcua"), free_port()
    for name in ("scada", "stranger"):
        (folder / name).mkdir()
        own_identity(folder / name, Origin(name, "plant", "", ""), "127.0.0.1")
    settings = OpcUaSettings(listen=port, trusted_clients=[folder / "scada/opcua/certificate.der"])
    with open_store(folder / "data") as store:
        stations = {"bin": {"task": "fill"}, "brief": {"task": "fill", "valid_for": "1s"}}
        with running(settings, device_on(store, folder / "data", **stations)):
            yield SimpleNamespace(folder=folder, port=port, store=store)


def visit(plant, errand, name="scada", port=None):
    async def run():
        client = Client(f"opc.tcp://127.0.0.1:{port or plant.port}", DEADLINE_S)
        if name:
            own = plant.folder / name / "opcua"
            client.application_uri = f"urn:perch:plant:{name}"
            await client.set_security(
                SecurityPolicyBasic256Sha256, own / "certificate.der", own / "key.pem"
            )
        async with client:
            return await errand(client)

    return asyncio.run(run())


async def look(client, path="bin.state.good"):
    data = await client.get_node(f"ns=2;s={path}").read_data_value(raise_on_bad_status=False)
    return data.Value.Value, data.StatusCode.name


def test_each_reading_has_the_status_that_it_deserves(plant):
    async def errand(client):
        assert await look(client, "bin.values.level_pct") == (None, "BadWaitingForInitialData")
        plant.store.commit([reading(status="uncertain")])
        assert await look(client, "bin.values.level_pct") == (42, "UncertainSensorNotAccurate")
        plant.store.commit([reading(status="invalid")])
        assert await look(client, "bin.values.level_pct") == (None, "BadSensorFailure")
        assert await look(client, "bin.alarms.nearly_full") == (None, "BadSensorFailure")
        assert await look(client, "bin.state.status") == ("invalid", "Good")
        plant.store.commit([reading(values={"level_pct": "much"})])
        assert await look(client, "bin.values.level_pct") == (None, "BadTypeMismatch")
        plant.store.commit([replace(reading(), alarms=("nearly_full",))])
        assert await look(client, "bin.values.level_pct") == (42, "Good")
        assert await look(client, "bin.values.level_class") == ("41-50", "Good")
        assert await look(client, "bin.alarms.nearly_full") == (True, "Good")
        path = ["2:bin", "2:values", "2:level_pct", "0:EngineeringUnits"]
        unit = await (await client.nodes.objects.get_child(path)).read_value()
        assert unit.DisplayName.Text == "%"
        plant.store.commit([replace(reading(status="invalid"), alarms=("blind", "nearly_full"))])
        assert await look(client, "bin.alarms.nearly_full") == (True, "UncertainLastUsableValue")
        assert await look(client, "bin.alarms.blind") == (True, "Good")
        plant.store.commit([reading(values={"level_pct": math.nan})])
        assert await look(client, "bin.values.level_pct") == (None, "BadNoData")

    visit(plant, errand)


def test_a_subscriber_learns_that_a_reading_has_gone_stale(plant):
    async def errand(client):
        heard = asyncio.Queue()
        listener = SimpleNamespace(
            datachange_notification=lambda _, __, data: heard.put_nowait(
                data.monitored_item.Value.StatusCode.name
            )
        )
        subscription = await client.create_subscription(20, listener)
        await subscription.subscribe_data_change(client.get_node("ns=2;s=brief.values.level_pct"))
        assert await asyncio.wait_for(heard.get(), DEADLINE_S) == "BadWaitingForInitialData"
        status = None
        # On a busy machine a reading can be stale before it is seen.
        while status != "Good":
            plant.store.commit([reading("brief")])
            with suppress(asyncio.TimeoutError):
                status = await asyncio.wait_for(heard.get(), 5)
        assert await asyncio.wait_for(heard.get(), DEADLINE_S) == "BadNoCommunication"

    visit(plant, errand)


def test_nothing_can_be_changed(plant):
    async def errand(client):
        node = client.get_node("ns=2;s=bin.values.level_pct")
        for change in (
            lambda: node.write_value(1.0),
            lambda: client.delete_nodes([node]),
            lambda: client.nodes.objects.add_folder(2, "mine"),
        ):
            with pytest.raises(ua.uaerrors.BadUserAccessDenied):
                await change()

    visit(plant, errand)


def test_every_endpoint_is_signed_and_encrypted(plant):
    endpoints = visit(plant, lambda client: client.get_endpoints())
    assert {e.SecurityMode for e in endpoints} == {ua.MessageSecurityMode.SignAndEncrypt}


def test_a_stranger_is_refused(plant):
    with pytest.raises(ua.uaerrors.BadUserAccessDenied):
        visit(plant, look, "stranger")


def test_by_default_any_client_that_encrypts_is_served_and_no_other(
    plant, device, port, monkeypatch
):
    # Otherwise a client without encryption gives up by itself, on finding no endpoint for it.
    find = Client.find_endpoint
    monkeypatch.setattr(
        Client,
        "find_endpoint",
        lambda all_, mode, uri: find(all_, mode, uri) if mode > 1 else all_[0],
    )
    with running(OpcUaSettings(listen=port), device):
        assert visit(plant, look, "stranger", port) == (False, "Good")
        with pytest.raises(ua.uaerrors.BadUserAccessDenied):
            visit(plant, look, None, port)
    with running(OpcUaSettings(listen=port, allow_plaintext=True), device):
        assert visit(plant, look, None, port) == (False, "Good")


def test_the_certificate_is_made_once_and_its_key_is_private(tmp_path):
    made, *_ = own_identity(tmp_path, Origin("press", "plant", "", ""), "127.0.0.1")
    kept, _, uri = own_identity(tmp_path, Origin("renamed", "plant", "", ""), "127.0.0.1")
    assert (kept, uri) == (made, "urn:perch:plant:press")
    key = tmp_path / "opcua" / "key.pem"
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    key.write_text("not a key")
    with pytest.raises(InputError, match="delete the folder"):
        own_identity(tmp_path, Origin("press", "plant", "", ""), "127.0.0.1")
