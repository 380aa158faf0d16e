"""MLflow's own server, on loopback, opened on a study's runs table."""

import errno
import os
import socket
import subprocess
import sys
import time
import webbrowser
from collections.abc import Callable
from contextlib import suppress

from dagzoo.core.settings import ConfigError
from prior_search.record.folder import Busy, StudyFolder, sqlite_url
from prior_search.settings.addresses import Stores
from prior_search.settings.study import Study
from prior_search.tracking.experiments import EXPERIMENT
from prior_search.tracking.mirror import ENVIRONMENT, Mirror
from prior_search.tracking.runs import VIEW
from prior_search.tracking.ui_app import OWNER

HOST = "127.0.0.1"
USUAL_PORT = 5000
SERVER_ENVIRONMENT = {
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_ENABLE_AI_GATEWAY": "false",
    # It logs an error each time an artifact is opened, and goes on to show it.
    "MLFLOW_LOGGING_LEVEL": "CRITICAL",
    "PYTHONWARNINGS": "ignore",
}


def serve(
    folder: StudyFolder, study: Study, port: int | None, browser: bool, say: Callable[[str], None]
) -> None:
    """Serve until interrupted."""
    port = _free_port(port)
    # The folder may be someone else's, and the servers that it names are not ours to call.
    study = study.model_copy(update={"stores": Stores()})
    # A study that is running keeps its own mirror.
    with suppress(Busy), folder.locked(), Mirror(folder, study, say) as mirror:
        mirror.finish(folder.read_trials(), folder.read_confirmation(study))
    if not folder.mlflow.exists():
        raise ConfigError(f"{folder.mlflow} is not there yet. Try again in a moment.")
    command = [sys.executable, "-m", "mlflow", "server", "--host", HOST, "--port", str(port)]
    command += ["--backend-store-uri", sqlite_url(folder.mlflow), "--no-serve-artifacts"]
    command += ["--default-artifact-root", folder.artifacts.resolve().as_uri()]
    # The defaults start 16 processes and take 2.5 GB.
    command += ["--workers", "1", "--uvicorn-opts", "--log-level warning"]
    command += ["--app-name", "prior-search"]
    with subprocess.Popen(
        command,
        env=ENVIRONMENT | SERVER_ENVIRONMENT | dict(os.environ) | {OWNER: str(os.getpid())},
        # `python -m` imports from the working directory, which may be someone else's study.
        cwd=sys.prefix,
        stdout=subprocess.DEVNULL,
    ) as server:
        try:
            while server.poll() is None and not _is_listening(port):
                time.sleep(0.1)
            if server.poll() is None:
                say(f"MLflow is at {runs_table(port)}\nPress Ctrl-C to stop it.")
                if browser:
                    webbrowser.open(runs_table(port))
            if server.wait():
                raise ConfigError(
                    "MLflow's server stopped. Set MLFLOW_LOGGING_LEVEL=INFO to see why."
                )
        finally:
            server.terminate()


def runs_table(port: int) -> str:
    """The experiment's plain address opens an empty tracing page."""
    query = f"workflowType=machine_learning&viewStateShareKey={VIEW}"
    return f"http://{HOST}:{port}/#/experiments/{EXPERIMENT}/runs?{query}"


def _free_port(wanted: int | None) -> int:
    for port in [wanted] if wanted else [USUAL_PORT, 0]:
        # macOS lets loopback be bound beside a server on every address, as AirPlay's on 5000 is.
        if port and _is_listening(port):
            cause = os.strerror(errno.EADDRINUSE)
            continue
        try:
            with socket.create_server((HOST, port)) as probe:
                return int(probe.getsockname()[1])
        except OSError as error:
            cause = os.strerror(error.errno or 0)
    raise ConfigError(f"Cannot listen on port {wanted}: {cause}. Choose another with --port.")


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((HOST, port)) == 0
