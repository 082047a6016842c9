"""Posts a message to the webhook's URL. That is often a secret, so no error repeats it."""

import base64
import http.client
import ssl
from contextlib import closing
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from edge import __version__
from edge.errors import InputError

_TIMEOUT_S = 10
# These blame the message. Any other answer may be the receiver's own trouble, or a wrong URL.
_ABOUT_THE_MESSAGE = (400, 413, 422)


class Failure(NamedTuple):
    text: str
    blames_message: bool = False


class Receiver:
    def __init__(self, url: str) -> None:
        """Raises InputError."""
        try:
            self._url = parts = urlsplit(url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not (usable and url.isascii() and url.isprintable() and " " not in url):
            raise InputError("--webhook needs a URL, such as https://example.com/hooks/perch")
        self._tls = ssl.create_default_context() if parts.scheme == "https" else None
        self._headers = {"content-type": "application/json", "user-agent": f"perch/{__version__}"}
        if parts.username is not None:
            login = unquote(f"{parts.username}:{parts.password or ''}").encode()
            self._headers["authorization"] = f"Basic {base64.b64encode(login).decode()}"

    def post(self, body: str) -> Failure | None:
        """A redirect is a failure: the message must reach no other place."""
        url = self._url
        target = (url.path or "/") + (f"?{url.query}" if url.query else "")
        try:
            with closing(self._connect(url.netloc.rpartition("@")[2])) as connection:
                connection.request("POST", target, body.encode(), self._headers)
                with connection.getresponse() as response:
                    status = response.status
        except (OSError, UnicodeError, http.client.HTTPException) as error:
            return Failure(getattr(error, "strerror", None) or type(error).__name__)
        if 200 <= status < 300:
            return None
        return Failure(f"it answers {status}", status in _ABOUT_THE_MESSAGE)

    def _connect(self, address: str) -> http.client.HTTPConnection:
        if self._tls:
            return http.client.HTTPSConnection(address, timeout=_TIMEOUT_S, context=self._tls)
        return http.client.HTTPConnection(address, timeout=_TIMEOUT_S)
