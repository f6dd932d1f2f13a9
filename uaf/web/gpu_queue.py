"""The page's way through Gradio's queue, for an analysis that will ask ZeroGPU for a GPU.

Only a queued call carries the visitor's login, and so their own quota. The page's other calls avoid the
queue: when a queued call loses its server, Gradio reloads the page, and a recording would be lost with it.
"""

from collections.abc import Callable
from typing import Any

import gradio

from uaf.web.routes import analysis
from uaf.web.service import Service

_TELL_PAGE = '(detail) => { dispatchEvent(new CustomEvent("uaf-reply", { detail })); }'


def add_gpu_queue(submitted: Callable[..., Any], service: Service) -> None:
    """Call it within the Blocks. `submitted` is the event by which the page sends one request at a time."""

    def analyse_on_gpu(event: gradio.EventData) -> str:
        return bytes(analysis(service, event.request).body).decode()

    reply = gradio.Textbox(visible=False)
    hidden = {"show_progress": "hidden", "api_visibility": "private"}
    asked = submitted(analyse_on_gpu, None, reply, concurrency_limit=None, trigger_mode="multiple", **hidden)
    asked.success(None, reply, js=_TELL_PAGE)
    asked.failure(None, js=_TELL_PAGE)
