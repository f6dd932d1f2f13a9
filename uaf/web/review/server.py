"""The Gradio app around the review page. It listens on this machine only."""

import io
import os
import signal
import sys
import tempfile
import threading
import zipfile
from collections.abc import Callable
from pathlib import Path

os.environ.setdefault("GRADIO_ANALYTICS_ENABLED", "False")

import gradio
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from uaf.errors import UafError
from uaf.progress import say
from uaf.survey import Review, export_review
from uaf.web.review.requests import Requests

_STATIC = Path(__file__).parent / "static"
_START = 'import(new URL("review/static/review.js", document.baseURI)).then((js) => js.start());'
_HEAD = '<link rel="stylesheet" href="review/static/review.css">'


def review(folder: str | os.PathLike[str], port: int | None = None, browser: bool = True) -> None:
    """Serve the page until Ctrl-C, then bring the report up to date."""
    session = Review(folder)
    with gradio.Blocks(title=f"Review: {session.survey.folder.name}", analytics_enabled=False) as page:
        shell = (_STATIC / "review.html").read_text(encoding="utf-8")
        gradio.HTML(shell, js_on_load=_START, apply_default_css=False)
    own_host = Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    _, url, _ = page.launch(
        server_name="127.0.0.1",
        server_port=port,
        share=False,
        inbrowser=browser,
        quiet=True,
        prevent_thread_lock=True,
        theme=gradio.themes.Base(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"]),
        head=_HEAD,
        footer_links=[],
        max_file_size=1,
        run_history=False,
        enable_monitoring=False,
        ssr_mode=False,
        app_kwargs={"routes": _routes(session), "middleware": [own_host]},
    )
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        say(f"Reviewing at {url} Each answer is saved as you give it. Stop with Ctrl-C.")
        page.block_thread()
    finally:
        say(f"The report is up to date: {session.write_report()}")


def _routes(session: Review) -> list[BaseRoute]:
    handlers = Requests(session).handlers()

    async def ask(request: Request) -> Response:
        handle = handlers.get(request.path_params["name"])
        if not handle or request.headers.get("content-type") != "application/json":  # no other site's form
            return PlainTextResponse("This takes the review page's own requests.", 400)
        body = await request.body()
        return await run_in_threadpool(_respond, lambda: JSONResponse(handle(body)))

    def report(request: Request) -> Response:
        return _respond(lambda: HTMLResponse(session.write_report().read_bytes()))

    def export(request: Request) -> Response:
        return _respond(lambda: Response(_zipped(session), media_type="application/zip"))

    return [
        Mount("/review/static", StaticFiles(directory=_STATIC)),
        Route("/review/report", report),
        Route("/review/export", export),
        Route("/review/{name}", ask, methods=["POST"]),
    ]


def _respond(work: Callable[[], Response]) -> Response:
    try:
        response = work()
    except (UafError, OSError) as error:
        response = PlainTextResponse(str(error).encode(errors="replace"), 400)
    response.headers["Cache-Control"] = "no-store"
    return response


def _zipped(session: Review) -> bytes:
    content = io.BytesIO()
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(content, "w") as archive:
        export_review(session.survey.folder, folder)
        for path in sorted(Path(folder).rglob("*.*")):
            archive.write(path, path.relative_to(folder))
    return content.getvalue()
