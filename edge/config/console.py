"""The `console` section of device.yaml."""

from edge.config.address import LOOPBACK, Address, Listen
from edge.config.section import Section

# In the data folder. `perch provision` makes them.
PASSWORD = "console/password"
CERTIFICATE = "console/certificate.pem"
KEY = "console/key.pem"


class ConsoleSettings(Section):
    listen: Listen = Address(LOOPBACK, 8443)
