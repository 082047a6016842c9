"""Verifies a broker on a device whose clock may be wrong."""

import ssl
from pathlib import Path

from edge import clock

# 2026-01-01. This code is younger, so a clock that says less is wrong.
EARLIEST_S = 1_767_225_600
# OpenSSL's X509_V_FLAG_NO_CHECK_TIME, for which Python has no name.
_NO_CHECK_TIME = 0x200000


def client_context(ca_file: Path | None = None, ca_text: str | None = None) -> ssl.SSLContext:
    """Always verifies chain and name. Make one for each connection: it depends on the clock.

    A clock that was never set is early: 1970, the system's build date, or the last shutdown. It
    cannot say that a certificate is not valid yet, but it can still say that one has run out.
    """
    context = ssl.create_default_context(cafile=ca_file, cadata=ca_text)
    context.sslsocket_class = _Socket
    moment = clock.now()
    if not moment.synced or moment.unix_s < EARLIEST_S:
        context.verify_flags |= _NO_CHECK_TIME
    return context


class _Socket(ssl.SSLSocket):
    def do_handshake(self, block: bool = False) -> None:
        try:
            super().do_handshake(block)
            ends = str((self.getpeercert() or {})["notAfter"])
            if ssl.cert_time_to_seconds(ends) < max(clock.now().unix_s, EARLIEST_S):
                reason = f"certificate has expired ({ends})"
                error = ssl.SSLCertVerificationError(1, f"certificate verify failed: {reason}")
                error.verify_message = reason
                raise error
        except OSError:
            # paho would leave it open.
            self.close()
            raise
