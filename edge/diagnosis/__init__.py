"""Says how a device is doing, and how to cure each fault."""
