"""Says how a device is doing, and what to mend."""
