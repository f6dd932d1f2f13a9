"""What the page asks for: slow calls through Gradio's queue, and the rest by plain HTTP."""

import gzip
from collections.abc import Awaitable, Callable
from functools import cache
from pathlib import Path
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from uaf.errors import InputError
from uaf.web.service import Service, sentence

STATIC = Path(__file__).parent / "static"
_MOST_BODY_BYTES = 3_000_000
_PRIVATE = {"Cache-Control": "no-store"}


@cache
def plotly_script() -> bytes:
    from plotly.offline import get_plotlyjs

    return gzip.compress(get_plotlyjs().encode(), 5)


def queued_calls(service: Service) -> list[Callable[..., dict]]:
    """Each becomes an undocumented endpoint of its own name."""

    def analyse(model: str, audio: str | None, photo: str | None) -> dict:
        return _or_error(service.analyse, model, audio, photo)

    def sweep(
        model: str, audio: str | None, photo: str | None, start: float | None, end: float | None
    ) -> dict:
        return _or_error(service.sweep, model, audio, photo, start, end)

    return [analyse, sweep]


def routes(service: Service) -> list[BaseRoute]:
    def plotly(request: Request) -> Response:
        headers = {"Content-Encoding": "gzip", "Cache-Control": "max-age=86400"}
        return Response(plotly_script(), media_type="text/javascript", headers=headers)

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
    ]


def warm_up(service: Service) -> None:
    _or_error(service.analyse, None, "example:synthetic-pig", None)
    plotly_script()


def _or_error(handle: Callable[..., dict[str, Any]], *arguments: object) -> dict[str, Any]:
    try:
        return handle(*arguments)
    except Exception as error:
        return {"error": sentence(error)}


def _guarded(handle: Callable[[Any, bytes], Any]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        body = bytearray()
        try:
            async for piece in request.stream():
                body += piece
                if len(body) > _MOST_BODY_BYTES:
                    raise InputError("The request is too large.")
            reply = await run_in_threadpool(handle, request.query_params, bytes(body))
        except Exception as error:
            reply = {"error": sentence(error)}
        return reply if isinstance(reply, Response) else JSONResponse(reply, headers=_PRIVATE)

    return endpoint
