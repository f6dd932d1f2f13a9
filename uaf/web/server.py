"""The Gradio app: the page, its queue, and the public `/predict` endpoint."""

import math
import os
import signal
import sys
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

os.environ.setdefault("GRADIO_ANALYTICS_ENABLED", "False")
os.environ.setdefault("GRADIO_ANALYTICS_MAX_EVENTS", "50")  # its log of past requests, held in memory
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
if os.environ.get("SPACES_ZERO_GPU"):
    import spaces  # noqa: F401  (it must come before anything touches CUDA)

import gradio
from fastapi import FastAPI
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from uaf.errors import UafError
from uaf.web.gpu_queue import add_gpu_queue
from uaf.web.routes import STATIC, routes, server_functions, warm_up
from uaf.web.service import Service
from uaf.web.settings import MAX_FILE_MB, Settings

_START = """import(new URL("uaf/static/start.js", document.baseURI))
  .then((js) => js.start({ server, upload, trigger }));"""
_HEAD = '<link rel="stylesheet" href="uaf/static/page.css">'
_THREADS = 112  # more than all the lanes hold, so it is a lane that turns a visitor away, politely
_SESSIONS = 200
# Gradio leaves alone the files of a component that lives elsewhere. Otherwise it would download an address
# given as a file, past every size limit, and refuse a path with no message. `Uploads` judges both.
_ELSEWHERE = "uaf"


class Page(gradio.Blocks):
    """Gradio takes routes and limits only as options, so `launch` and `mount` add the page's own."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(title="UAF: what is that animal saying?", analytics_enabled=False, fill_width=True)
        self._service, self._has_options = Service(settings), False
        self.max_threads, self.state_session_capacity = _THREADS, _SESSIONS
        with self:
            shell = (STATIC / "page.html").read_text(encoding="utf-8")
            host = gradio.HTML(
                shell,
                js_on_load=_START,
                apply_default_css=False,
                elem_id="uaf-host",
                server_functions=server_functions(self._service),
            )
            gradio.api(_endpoint(self._service), api_name="predict", concurrency_limit=None)
            if self._service.gpu:
                add_gpu_queue(host.submit, self._service)
        for listener in self.fns.values():
            for component in listener.inputs:
                component.proxy_url = _ELSEWHERE
        self.queue(max_size=4 * _THREADS)

    def launch(self, **options: Any) -> Any:
        if threading.current_thread() is threading.main_thread():
            signal.signal(
                signal.SIGTERM, lambda *_: sys.exit(0)
            )  # so that uploads are deleted on the way out
        usual = {
            "favicon_path": STATIC / "icon.svg",
            "max_threads": _THREADS,
            "state_session_capacity": _SESSIONS,
        }
        return super().launch(**self._with_defaults(usual | options))

    def mount(self, site: FastAPI, path: str, **options: Any) -> FastAPI:
        """`gradio.mount_gradio_app`, with the same options."""
        return gradio.mount_gradio_app(site, self, path, **self._with_defaults(options))

    def run_startup_events(self) -> None:
        if not self._has_options:  # it would have no scripts, and would serve uploads of any size
            raise UafError("Mount this page with demo.mount(site, path), not with gradio.mount_gradio_app.")
        super().run_startup_events()

    def _with_defaults(self, options: dict[str, Any]) -> dict[str, Any]:
        self._has_options = True
        own = [_behind_login(route) for route in routes(self._service) + _file_routes(self._service)]
        app_kwargs = {
            "routes": own,
            "middleware": [Middleware(_forms_for_uploads)],
            "lifespan": self._lifespan,
        }
        defaults = {
            "theme": gradio.themes.Base(
                font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"]
            ),
            "footer_links": [],
            "max_file_size": MAX_FILE_MB * 1_000_000,
            "show_error": False,
            "run_history": False,
            "enable_monitoring": False,
            "ssr_mode": False,
            "mcp_server": False,
            "pwa": False,
        }
        needed = {
            "head": _HEAD + options.get("head", ""),
            "app_kwargs": dict(**app_kwargs, **options.get("app_kwargs", {})),
        }
        return defaults | options | needed

    @asynccontextmanager
    async def _lifespan(self, app: FastAPI) -> AsyncIterator[None]:
        threading.Thread(target=warm_up, args=[self._service], daemon=True).start()
        yield
        self._service.uploads.sweep(math.inf)  # a site's server may end by a signal, without `atexit`


def _endpoint(service: Service) -> Callable[..., dict]:
    def predict(
        audio: gradio.FileData | None = None,
        model: str | None = None,
        photo: gradio.FileData | None = None,
        noise_snr: float | None = None,
        noise_on: str = "audio",
        latitude: float | None = None,
        longitude: float | None = None,
        date: str | None = None,
    ) -> dict:
        """What a recording, a photo or both show: the same record as `uaf predict --format jsonl`."""
        place = {"latitude": latitude, "longitude": longitude, "date": date}
        return service.predict(audio, model, photo, (noise_snr, noise_on), place)

    return predict


def _forms_for_uploads(app: ASGIApp) -> ASGIApp:
    """Other routes of Gradio's take files too, and keep for ever what an interrupted request had sent."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        is_form = (
            scope["type"] == "http" and "multipart" in Request(scope).headers.get("content-type", "").lower()
        )
        allowed = not is_form or scope["path"].rstrip("/").endswith(("/gradio_api/upload", "/login"))
        await (app if allowed else PlainTextResponse("Send files to gradio_api/upload.", 415))(
            scope, receive, send
        )

    return guarded


def _behind_login(route: Any) -> Any:
    """Gradio's `auth` guards only its own routes."""
    answer = route.app

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        allowed = await scope["app"].is_authenticated(Request(scope))
        await (answer if allowed else PlainTextResponse("Please log in.", 401))(scope, receive, send)

    route.app = guarded
    return route


def _file_routes(service: Service) -> list[Route]:
    """They come before Gradio's routes of the same paths."""

    def refuse(request: Request) -> Response:
        return PlainTextResponse("Uploads are never served.", 403)

    return [
        Route("/gradio_api/upload", service.uploads.receive, methods=["POST"]),
        Route("/gradio_api/file={path:path}", refuse),
        Route("/gradio_api/file/{path:path}", refuse),
    ]
