"""The device's side of the fleet: signed updates, signed commands and files to fetch."""
