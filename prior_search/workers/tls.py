"""Keys for the private cluster, with sockets on which one broken connection breaks no other.

After a system error, Python's ssl leaves it in OpenSSL's queue, and every other socket of the
thread then reports it too. Dask would lose healthy workers by it.
"""

import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from distributed import Security


def _clearing(method: Callable[..., Any]) -> Callable[..., Any]:
    def call(socket: ssl.SSLSocket, *arguments: Any, **options: Any) -> Any:
        try:
            return method(socket, *arguments, **options)
        except ssl.SSLError:
            raise
        except OSError:
            # Python has no call that only clears the queue, but this one does so as it fails.
            with suppress(ssl.SSLError):
                ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).set_ciphers("none")
            raise

    return call


class _Socket(ssl.SSLSocket):
    read = _clearing(ssl.SSLSocket.read)
    send = _clearing(ssl.SSLSocket.send)
    do_handshake = _clearing(ssl.SSLSocket.do_handshake)


class PrivateSecurity(Security):
    def get_connection_args(self, role: str) -> dict[str, Any]:
        return _with_our_sockets(super().get_connection_args(role))  # type: ignore[no-untyped-call]

    def get_listen_args(self, role: str) -> dict[str, Any]:
        return _with_our_sockets(super().get_listen_args(role))  # type: ignore[no-untyped-call]


def _with_our_sockets(arguments: dict[str, Any]) -> dict[str, Any]:
    arguments["ssl_context"].sslsocket_class = _Socket
    return arguments
