"""The Gradio app: the page, its queue, and the public `/predict` endpoint."""

import os
import signal
import sys
import threading

os.environ.setdefault("GRADIO_ANALYTICS_ENABLED", "False")
os.environ.setdefault("GRADIO_ANALYTICS_MAX_EVENTS", "50")  # its log of past requests, held in memory
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
if os.environ.get("SPACES_ZERO_GPU"):
    import spaces  # noqa: F401  (it must come before anything touches CUDA)

import gradio
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from uaf.web.routes import STATIC, queued_calls, routes, warm_up
from uaf.web.service import Service
from uaf.web.settings import MAX_FILE_MB, Settings

_START = 'import(new URL("uaf/static/page.js", document.baseURI)).then((page) => page.start(element));'
_HEAD = '<link rel="stylesheet" href="uaf/static/page.css">'
_THREADS = 112  # more than all the lanes hold, so it is a lane that turns a visitor away, politely


def build(service: Service) -> gradio.Blocks:
    def predict(
        audio: gradio.FileData | None = None,
        model: str | None = None,
        photo: gradio.FileData | None = None,
        noise_snr: float | None = None,
        noise_on: str = "audio",
        latitude: float | None = None,
        longitude: float | None = None,
    ) -> dict:
        """What a recording, a photo or both show: the same record as `uaf predict --format jsonl`."""
        return service.predict(audio, model, photo, (noise_snr, noise_on), (latitude, longitude))

    with gradio.Blocks(
        title="UAF: what is that animal saying?", analytics_enabled=False, fill_width=True
    ) as blocks:
        shell = (STATIC / "page.html").read_text(encoding="utf-8")
        gradio.HTML(shell, js_on_load=_START, apply_default_css=False, elem_id="uaf-host")
        gradio.api(predict, api_name="predict", concurrency_limit=None)
        for handler in queued_calls(service):
            gradio.api(
                handler, api_name=handler.__name__, concurrency_limit=None, api_visibility="undocumented"
            )
    for listener in blocks.fns.values():
        for component in listener.inputs:
            component.async_move_resource_to_block_cache = _leave_in_place
    return blocks.queue(max_size=4 * _THREADS)


def serve(settings: Settings, port: int | None = None) -> None:
    service = Service(settings)
    blocks = build(service)
    threading.Thread(target=warm_up, args=[service], daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # so that uploads are deleted on the way out
    blocks.launch(
        server_port=port,
        theme=gradio.themes.Base(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"]),
        head=_HEAD,
        favicon_path=STATIC / "icon.svg",
        footer_links=[],
        max_file_size=MAX_FILE_MB * 1_000_000,
        max_threads=_THREADS,
        state_session_capacity=200,
        app_kwargs={"routes": routes(service) + _file_routes(service)},
        run_history=False,
        enable_monitoring=False,
        ssr_mode=False,
        mcp_server=False,
        pwa=False,
    )


async def _leave_in_place(path: str) -> str:
    """Gradio would download an address given as a file, past every size limit. `Uploads` refuses it."""
    return path


def _file_routes(service: Service) -> list[Route]:
    """They come before Gradio's routes of the same paths."""

    def refuse(request: Request) -> Response:
        return PlainTextResponse("Uploads are never served.", 403)

    return [
        Route("/gradio_api/upload", service.uploads.receive, methods=["POST"]),
        Route("/gradio_api/file={path:path}", refuse),
        Route("/gradio_api/file/{path:path}", refuse),
    ]
