"""The `console` section of device.yaml."""

from edge.config.address import Address, Listen
from edge.config.section import Section

# In the data folder. `perch provision` makes them.
PASSWORD = "console/password"
CERTIFICATE = "console/certificate.pem"
KEY = "console/key.pem"


class ConsoleSettings(Section):
    listen: Listen = Address("127.0.0.1", 8443)
