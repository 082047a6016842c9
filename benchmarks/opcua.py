"""Reads the OPC UA server with node-opcua, which shares no code with it. Needs node and npm."""

import json
import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from edge.formats.records import Origin
from edge.plant.certificate import own_identity
from edge.plant.settings import OpcUaSettings
from tests.rigs.broker import free_port
from tests.rigs.plant import device_on, running
from tests.rigs.records import open_store, reading

PACKAGES = ("node-opcua-client@2.193", "node-opcua-certificate-manager@2.193")
POLICIES = ("Basic256Sha256", "Aes128_Sha256_RsaOaep", "Aes256_Sha256_RsaPss")
EXPECTED = {
    "ok.values.level_pct": [42, "Good"],
    "ok.values.level_class": ["41-50", "Good"],
    "ok.alarms.nearly_full": [False, "Good"],
    "uncertain.values.level_pct": [42, "UncertainSensorNotAccurate"],
    "invalid.values.level_pct": [None, "BadSensorFailure"],
    "invalid.alarms.nearly_full": [True, "UncertainLastUsableValue"],
    "stale.values.level_pct": [None, "BadNoCommunication"],
    "none.values.level_pct": [None, "BadWaitingForInitialData"],
    "none.alarms.blind": [True, "Good"],
}


def visit(folder: Path, port: int) -> dict[str, object]:
    """By policy: what it read, what a subscription gave, and the answer to a write."""
    shutil.copy(Path(__file__).with_suffix(".js"), folder / "client.js")
    url = f"opc.tcp://127.0.0.1:{port}"
    errand = json.dumps({"url": url, "policies": POLICIES, "paths": [*EXPECTED]})
    subprocess.run(["node", "client.js", errand], cwd=folder, check=True, timeout=120)
    return json.loads((folder / "seen.json").read_text())


def main() -> None:
    with tempfile.TemporaryDirectory() as name, open_store(Path(name, "data")) as store:
        folder, port = Path(name), free_port()
        npm = ["npm", "install", "--prefix", name, "--ignore-scripts", "--no-audit", "--silent"]
        subprocess.run([*npm, *PACKAGES], check=True)
        own_identity(folder, Origin("scada", "plant", "", ""), "127.0.0.1")
        stations = {path.partition(".")[0]: {"task": "fill"} for path in EXPECTED}
        stations["stale"]["valid_for"] = "1ms"
        store.commit([reading("ok"), reading("uncertain", status="uncertain"), reading("stale")])
        store.commit([replace(reading("invalid", status="invalid"), alarms=("nearly_full",))])
        settings = OpcUaSettings(listen=port, trusted_clients=[folder / "opcua/certificate.der"])
        with running(settings, device_on(store, folder / "data", **stations)):
            seen = visit(folder, port)
    wanted = {"read": EXPECTED, "heard": 42, "unit": "%", "write": "BadUserAccessDenied"}
    for policy in POLICIES:
        assert seen[policy] == wanted, seen[policy]
        print(f"{policy}: {len(EXPECTED)} nodes, a unit and a subscription read; a write refused")


if __name__ == "__main__":
    main()
