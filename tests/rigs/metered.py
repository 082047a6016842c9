"""The `perch` command, made to tell what its allocators have handed out and not got back.

Unlike resident memory, that counts no library's pages, and no freed memory that a leak could fill.
"""

import ctypes
import gc
import os
import signal
import sys

from edge.cli import main

METERED = (sys.executable, "-m", __spec__.name)
ASK = signal.SIGUSR1
ANSWER = "in use:"
_MALLINFO_FIELDS = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"


class _Mallinfo2(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_size_t) for name in _MALLINFO_FIELDS.split())


def _answer(*_):
    """malloc's bytes, and the blocks of Python's own allocator, which holds the small objects."""
    gc.collect()
    heap = _mallinfo2()
    os.write(2, f"{ANSWER} {heap.uordblks + heap.hblkhd} {sys.getallocatedblocks()}\n".encode())


if __name__ == "__main__":
    _mallinfo2 = ctypes.CDLL(None).mallinfo2
    _mallinfo2.restype = _Mallinfo2
    signal.signal(ASK, _answer)
    main()
