import socket
import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest

from prior_search.workers.tls import PrivateSecurity


def connect(security):
    near, far = socket.socketpair()
    server = security.get_listen_args("scheduler")["ssl_context"]
    with ThreadPoolExecutor() as other:
        accepted = other.submit(server.wrap_socket, far, server_side=True)
        near = security.get_connection_args("client")["ssl_context"].wrap_socket(near)
    near.setblocking(False)
    return near, accepted.result()


def test_a_broken_connection_leaves_the_others_whole():
    security = PrivateSecurity.temporary()
    (broken, gone), (whole, peer) = connect(security), connect(security)
    with broken, whole, peer:
        gone.close()
        with pytest.raises(OSError):
            broken.send(b"lost")
        with pytest.raises(ssl.SSLWantReadError):
            whole.recv(4)
        peer.send(b"kept")
        assert whole.recv(4) == b"kept"
