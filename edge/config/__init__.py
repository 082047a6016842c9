"""Reads device.yaml. Drivers and tasks bring their own sections."""
