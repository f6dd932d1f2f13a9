"""Plain HTTP beside Gradio's queue: the page's files, playback and live listening."""

import gzip
from collections.abc import Awaitable, Callable
from functools import cache
from pathlib import Path
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from uaf.errors import InputError, UafError
from uaf.web.service import Service

STATIC = Path(__file__).parent / "static"
_MOST_BODY_BYTES = 3_000_000
_PRIVATE = {"Cache-Control": "no-store"}


@cache
def plotly_script() -> bytes:
    from plotly.offline import get_plotlyjs

    return gzip.compress(get_plotlyjs().encode(), 5)


def routes(service: Service) -> list[BaseRoute]:
    def plotly(request: Request) -> Response:
        headers = {"Content-Encoding": "gzip", "Cache-Control": "max-age=86400"}
        return Response(plotly_script(), media_type="text/javascript", headers=headers)

    def refuse(request: Request) -> Response:
        return PlainTextResponse("Uploads are never served.", 403)

    def sound(query: Any, body: bytes) -> Response:
        wav = service.playable(
            query.get("model"), body.decode(errors="replace"), query.get("start"), query.get("end")
        )
        return Response(wav, media_type="audio/wav", headers=_PRIVATE)

    return [
        Mount("/uaf/static", StaticFiles(directory=STATIC)),
        Route("/uaf/plotly", plotly),
        Route("/uaf/setup", _guarded(lambda query, body: service.setup())),
        Route("/uaf/model", _guarded(lambda query, body: service.describe(query.get("model")))),
        Route(
            "/uaf/live",
            _guarded(lambda query, body: service.live(query.get("model"), body)),
            methods=["POST"],
        ),
        Route("/uaf/sound", _guarded(sound), methods=["POST"]),
        Route("/gradio_api/file={path:path}", refuse),
        Route("/gradio_api/file/{path:path}", refuse),
    ]


def _guarded(handle: Callable[[Any, bytes], Any]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        body = bytearray()
        try:
            async for piece in request.stream():
                body += piece
                if len(body) > _MOST_BODY_BYTES:
                    raise InputError("The request is too large.")
            reply = await run_in_threadpool(handle, request.query_params, bytes(body))
        except UafError as error:
            reply = {"error": str(error)}
        return reply if isinstance(reply, Response) else JSONResponse(reply, headers=_PRIVATE)

    return endpoint
