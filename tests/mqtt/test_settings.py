import pytest
from cryptography.hazmat.primitives import serialization
from pydantic import ValidationError

from edge.errors import InputError
from edge.mqtt.settings import MqttSettings
from tests.rigs.certificates import Certificates


@pytest.mark.parametrize(
    ("given", "address"),
    [
        ({"url": "mqtts://broker.example.com"}, ("broker.example.com", 8883)),
        ({"url": "mqtt://localhost/"}, ("localhost", 1883)),
        ({"url": "mqtt://[::1]:99", "protocol": "3.1.1", "latest": "off"}, ("::1", 99)),
        ({"url": "mqtt://broker", "allow_plaintext": "true", "max_rate": "0"}, ("broker", 1883)),
    ],
)
def test_urls(given, address):
    settings = MqttSettings.model_validate(given)
    assert (settings.host, settings.port) == address


@pytest.mark.parametrize(
    ("given", "key", "cure"),
    [
        ({"url": "mqtt://broker.example.com"}, "url", "allow_plaintext"),
        ({"url": "mqtt://127.0.0.1.example.com"}, "url", "allow_plaintext"),
        ({"url": "broker:1883"}, "url", "mqtts://HOST:PORT"),
        ({"url": "mqtts://broker:port"}, "url", "mqtts://HOST:PORT"),
        ({"url": "mqtts://a..b"}, "url", "mqtts://HOST:PORT"),
        ({"url": "mqtts://me:hunter2@broker"}, "url", "'password'"),
        ({"url": "mqtt://localhost", "ca_file": "ca.crt"}, "ca_file", "mqtts://"),
        ({"url": "mqtts://broker", "key_file": "a.key"}, "key_file", "cert_file"),
        ({"url": "mqtts://broker", "password": "hunter2"}, "password", "username"),
    ],
)
def test_a_wrong_setting_names_its_key_and_cure_and_no_password(given, key, cure):
    with pytest.raises(ValidationError, match=cure) as caught:
        MqttSettings.model_validate(given)
    assert caught.value.errors()[0]["loc"] == (key,)
    assert "hunter2" not in str(caught.value)


def test_the_login_is_not_shown():
    settings = MqttSettings(url="mqtts://broker", username="press-login", password="hunter2")
    assert "hunter2" not in f"{settings} {settings!r} {settings.model_dump_json()}"
    assert "press-login" not in repr(settings)


def test_check_names_the_file_that_cannot_be_used(tmp_path):
    files = Certificates(tmp_path)
    locked = tmp_path / "locked.key"
    key = serialization.load_pem_private_key(files.client_key.read_bytes(), None)
    form, lock = serialization.PrivateFormat.PKCS8, serialization.BestAvailableEncryption(b"word")
    locked.write_bytes(key.private_bytes(serialization.Encoding.PEM, form, lock))
    good = {"ca_file": files.ca, "cert_file": files.client_cert, "key_file": files.client_key}
    MqttSettings(url="mqtts://broker", **good).check()
    for name, file in [
        ("ca_file", tmp_path / "missing.crt"),
        ("ca_file", files.client_key),
        ("cert_file", tmp_path),
        ("key_file", files.server_key),
        ("key_file", locked),
    ]:
        with pytest.raises(InputError, match=f"mqtt.{name}") as caught:
            MqttSettings(url="mqtts://broker", **good | {name: file}).check()
        assert str(file) in str(caught.value)
