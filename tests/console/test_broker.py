from tests.rigs.broker import Broker, free_port, wait_until
from tests.rigs.certificates import Certificates
from tests.rigs.console import submit

SECRET = "the-brokers-secret"


def test_the_password_is_used_and_never_shown_nor_sent_elsewhere(start, tmp_path):
    device, client = start()
    with Broker(tmp_path / "broker", users={"press": SECRET}) as broker:
        assert submit(client, "/broker", url=broker.url, username="press", password="wrong") is None
        wait_until(lambda: device.health()["link"]["problem"])
        assert "Not connected" in client.get("/broker").text
        assert submit(client, "/broker", password=SECRET) is None
        wait_until(lambda: "<b>Connected" in client.get("/broker").text)
        assert submit(client, "/broker", protocol="3.1.1") is None
        assert device.settings.mqtt.password.get_secret_value() == SECRET
        pages = client.get("/broker"), client.get("/health"), client.post("/health/checks")
        assert [SECRET in page.raise_for_status().text for page in pages] == [False] * 3
        assert "type it again" in submit(client, "/broker", url=f"mqtt://127.0.0.1:{free_port()}")
        assert submit(client, "/broker", username="") is None
        assert SECRET not in device.config.read_text()
        client.post("/broker/remove")
        assert device.health()["link"] is None


def test_a_private_authority_is_pasted(start, tmp_path):
    device, client = start()
    pem, url = Certificates(tmp_path / "tls").ca.read_text(), f"mqtts://127.0.0.1:{free_port()}"
    assert submit(client, "/broker").startswith("Broker address: is missing")
    assert submit(client, "/broker", url="broker").startswith("Broker address: must be mqtts://")
    assert "BEGIN CERTIFICATE" in submit(client, "/broker", url=url, ca_file=pem[:200])
    assert submit(client, "/broker", url=url, ca_file=pem.replace("\n", "\r\n")) is None
    assert len(device.settings.mqtt.tls_context().get_ca_certs()) == 1
    assert submit(client, "/broker", url=url.replace("mqtts", "mqtt")) is None
