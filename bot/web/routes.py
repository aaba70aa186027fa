"""The dashboard's addresses."""

from pathlib import Path

from plotly.offline import get_plotlyjs
from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from bot.config import Config
from bot.journal.folder import StateFolder
from bot.live.remote import Control, obey
from bot.research import runs
from bot.research.report.pages import SHARED
from bot.web import saved_runs, views
from bot.web.lock import TokenLock
from kernels.errors import UserError

KEEP_A_DAY = {"Cache-Control": "max-age=86400"}


def application(config: Config, lock: TokenLock) -> Starlette:
    """Starlette runs each of these in a thread, so a `flatten` that waits holds up no other request."""
    folder = StateFolder(config.live.state_dir)
    plotly = get_plotlyjs().encode()

    def control(request: Request) -> Response:
        name, query = request.path_params["name"], request.query_params
        if name not in list(Control):
            raise HTTPException(404)
        return _json(obey(config, Control(name), query.get("symbol") or None, query.get("length") or None)._asdict())

    def comparison(request: Request) -> Response:
        first, second = (request.query_params.get(name, "") for name in ("first", "second"))
        return _json(saved_runs.comparison(config, first, second))

    def report(request: Request) -> Response:
        """In a sandbox, its scripts cannot reach the token."""
        page = runs.find(config, request.path_params["number"]).report.read_bytes()
        return HTMLResponse(page, headers={"Content-Security-Policy": "sandbox allow-scripts allow-modals"})

    routes = [
        Route("/", lambda _: HTMLResponse(views.render("dashboard.html"))),
        Route("/static/plotly.js", lambda _: Response(plotly, headers=KEEP_A_DAY, media_type="text/javascript")),
        Mount("/static/shared", StaticFiles(directory=SHARED)),
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        Route("/api/now", lambda _: _json(views.now(folder))),
        Route("/api/history", lambda _: _json(views.history(folder))),
        Route("/api/chart", lambda request: _json(views.chart(folder, request.query_params.get("symbol", "")))),
        Route("/api/controls/{name}", control, methods=["POST"]),
        Route("/api/runs", lambda _: _json(saved_runs.listing(config, lock.link))),
        Route("/api/comparison", comparison),
        Route("/runs/{number}", report),
    ]
    refusals = dict.fromkeys([UserError, OSError], _refusal)
    return Starlette(routes=routes, middleware=lock.middleware(), exception_handlers=refusals)


def _json(answer: object) -> Response:
    return Response(to_json(answer, inf_nan_mode="null"), media_type="application/json")


def _refusal(request: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 409)
