"""A connection to a broker, with TLS and reconnects."""
