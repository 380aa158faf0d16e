"""MLflow's web application without its assistant, found through the `mlflow.app` entry point.

The assistant runs commands on this machine for whoever can reach the port, which on loopback is
every user of the machine, and MLflow has no setting that turns it off.
"""

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

ASSISTANT = "/ajax-api/3.0/mlflow/assistant"


def create_app() -> ASGIApp:
    from mlflow.server.asgi import app

    refusal = JSONResponse({"detail": "prior-search turns the assistant off."}, 403)

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        answer = refusal if scope.get("path", "").startswith(ASSISTANT) else app
        await answer(scope, receive, send)

    return guarded
