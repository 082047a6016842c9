"""LiteRT announces itself on standard error, from C, and has no setting against it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_STDERR = 2
_GREETING = b"INFO: Created TensorFlow Lite XNNPACK delegate for CPU.\n"
_PIPE_BYTES = 65536


@contextmanager
def without_greeting() -> Iterator[None]:
    """Hold standard error back briefly, then pass on all else that any thread wrote to it."""
    reader, writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    original = os.dup(_STDERR)
    os.dup2(writer, _STDERR)
    try:
        yield
    finally:
        os.dup2(original, _STDERR)
        with suppress(OSError):
            os.write(_STDERR, os.read(reader, _PIPE_BYTES).replace(_GREETING, b""))
        for descriptor in (reader, writer, original):
            os.close(descriptor)
