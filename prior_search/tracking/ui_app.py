"""MLflow's web application, shut in. It is found through the `mlflow.app` entry point.

Every user of the machine can reach a port on loopback, and the store may be someone else's.
MLflow has no settings for what is refused here.
"""

import os
import re
import sys

from starlette.datastructures import MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dagzoo.core.processes import end_with

OWNER = "PRIOR_SEARCH_UI_PID"
# The assistant runs commands, and a new experiment or model may name any folder as its files.
REFUSED = re.compile(r"/mlflow/+(assistant|(experiments|model-versions)/+create)")
# Notes and HTML artifacts are shown in the browser: they may point anywhere, and hold scripts.
POLICY = (
    "default-src 'self' 'unsafe-inline' data: blob:; worker-src 'self' blob:; "
    "script-src 'unsafe-eval' 127.0.0.1:*/static-files/ localhost:*/static-files/"
)


def create_app() -> ASGIApp:
    if owner := os.environ.get(OWNER):  # `mlflow server`, which lies between, ends with this one
        end_with(int(owner))
    sys.addaudithook(_refuse_connections)
    from mlflow.server.asgi import app

    refusal = JSONResponse({"detail": "prior-search turns this off."}, 403)

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).append("Content-Security-Policy", POLICY)
            await send(message)

        answer = refusal if REFUSED.search(scope.get("path", "")) else app
        await answer(scope, receive, with_policy)

    return guarded


def _refuse_connections(event: str, _: object) -> None:
    """A store can name other servers, as artifact locations and webhooks."""
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname"):
        raise PermissionError("prior-search ui makes no connections.")
