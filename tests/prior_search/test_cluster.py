import socket

import pytest
from distributed import Client, Security

from dagzoo import ConfigError
from prior_search import cluster
from prior_search.local_cluster import local_cluster


def test_the_local_cluster_admits_only_its_own_key():
    with local_cluster(0) as local:
        assert local.scheduler_address.startswith("tls://127.0.0.1:")
        Client(local, set_as_default=False).close()
        with pytest.raises(OSError, match=r"(?i)certificate|timed out"):
            Client(local.scheduler_address, security=Security.temporary(), timeout=1)


def test_a_scheduler_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with (
            pytest.raises(ConfigError, match=f"Cannot reach a Dask scheduler at {address}"),
            cluster.start_workers((), 1, 1, None, address),
        ):
            pass
