"""What the page asks for: analyses through Gradio's client, and the rest by plain HTTP."""

import gzip
import json
from collections.abc import Awaitable, Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from uaf.errors import InputError
from uaf.web.messages import from_library
from uaf.web.service import Service, sentence
from uaf.web.views import View

Query = Mapping[str, Any]
Handler = Callable[[Query, bytes], View | bytes]
STATIC = Path(__file__).parent / "static"
_MOST_BODY_BYTES = 3_000_000
_PRIVATE = {"Cache-Control": "no-store"}


@cache
def plotly_script() -> bytes:
    from plotly.offline import get_plotlyjs

    return gzip.compress(get_plotlyjs().encode(), 5)


def analysis(service: Service, request: Query, queued: bool = True) -> Response:
    """If it wants a GPU and did not come through the queue, the page is told to send it that way."""
    model, audio, photo, place = map(request.get, ("model", "audio", "photo", "place"))

    def work() -> View:
        if not queued and service.wants_gpu(model, audio, photo):
            return {"queue": True}
        return service.analyse(model, audio, photo, place)

    return _respond(work)


def server_functions(service: Service) -> list[Callable[[Query], Response]]:
    """The page calls each by its name, through Gradio's client."""

    def analyse(request: Query) -> Response:
        return analysis(service, request, queued=False)

    def sweep(request: Query) -> Response:
        fields = ("model", "audio", "photo", "start", "end", "place")
        return _respond(lambda: service.sweep(*map(request.get, fields)))

    return [analyse, sweep]


def routes(service: Service) -> list[BaseRoute]:
    def plotly(request: Request) -> Response:
        headers = {"Content-Encoding": "gzip", "Cache-Control": "max-age=86400"}
        return Response(plotly_script(), media_type="text/javascript", headers=headers)

    def stretch(query: Query, body: bytes) -> tuple[str, object, object]:
        """The upload's name is in the body, so that no log of addresses holds it."""
        return body.decode(errors="replace"), query.get("start"), query.get("end")

    posts: dict[str, Handler] = {
        "live": lambda query, body: service.live(query.get("model"), body, query.get("place")),
        "sound": lambda query, body: service.playable(query.get("model"), *stretch(query, body)),
        "picture": lambda query, body: service.picture(query.get("model"), *stretch(query, body)),
        "call": lambda query, body: service.excerpt(*stretch(query, body)),
    }
    return [
        Mount("/uaf/static", StaticFiles(directory=STATIC)),
        Route("/uaf/plotly", plotly),
        Route("/uaf/setup", _endpoint(lambda query, body: service.setup)),
        Route("/uaf/model", _endpoint(lambda query, body: service.describe(query.get("model")))),
        *(Route(f"/uaf/{name}", _endpoint(handle), methods=["POST"]) for name, handle in posts.items()),
    ]


def warm_up(service: Service) -> None:
    _respond(lambda: service.setup)
    _respond(lambda: service.analyse(None, "example:synthetic-pig", None))
    plotly_script()


def _respond(work: Callable[[], View | bytes]) -> Response:
    try:
        reply = work()
        if isinstance(reply, bytes):
            return Response(reply, media_type="audio/wav", headers=_PRIVATE)
        return JSONResponse(reply, headers=_PRIVATE)
    except Exception as error:
        return _refusal(error)


def _refusal(error: Exception) -> Response:
    return JSONResponse({"error": from_library(sentence(error))}, headers=_PRIVATE)


def _query(request: Request) -> Query:
    """The place comes in a header, so that no log of addresses holds it."""
    try:
        return {**request.query_params, "place": json.loads(request.headers.get("uaf-place", "null"))}
    except ValueError:
        raise InputError("The place cannot be read.") from None


def _endpoint(handle: Handler) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        body = bytearray()
        try:
            async for piece in request.stream():
                body += piece
                if len(body) > _MOST_BODY_BYTES:
                    raise InputError("The request is too large.")
        except (InputError, ClientDisconnect) as error:
            return _refusal(InputError(str(error)))
        return await run_in_threadpool(_respond, lambda: handle(_query(request), bytes(body)))

    return endpoint
