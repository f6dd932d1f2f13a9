"""The page in Chromium and the server under a crowd. `benchmarks.speed` runs these."""

import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any

import psutil
from gradio_client import Client, handle_file
from playwright.sync_api import Browser, Page, sync_playwright

import uaf
from benchmarks.common import Results
from benchmarks.inputs import dense, many_calls, phone_photo, spaced
from tests.helpers import serving

VISITORS, REQUESTS, TAPS = 20, 1_000, 20
results = Results("speed")

# From the end of the last upload to the frame that shows the answer.
_ANSWER_TIME = """() => new Promise((resolve) => new MutationObserver((_, observer) => {
  if (uaf.dataset.state === "working") return;
  observer.disconnect();
  const upload = performance.getEntriesByType("resource").findLast(({ name }) => name.includes("/upload"));
  requestAnimationFrame(() => setTimeout(() => resolve((performance.now() - upload.responseEnd) / 1000)));
}).observe(uaf, { attributeFilter: ["data-state"] }))"""
# From the slider's event to just after the next frame is painted.
_SLIDER_TIMES = """async () => {
  const times = [];
  for (let move = 1; move <= 40; move++) {
    await new Promise((resolve) => setTimeout(resolve, 40));
    const started = performance.now();
    noise.value = move % 9;
    noise.dispatchEvent(new Event("input"));
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    times.push(performance.now() - started);
  }
  return times;
}"""
# From the end of each tap to the start of its sound.
_TAP_TIMES = """() => {
  let tapped;
  const start = AudioBufferSourceNode.prototype.start;
  window.taps = [];
  document.addEventListener("pointerup", (event) => (tapped = event.timeStamp), true);
  AudioBufferSourceNode.prototype.start = function () {
    if (tapped) taps.push(performance.now() - tapped);
    tapped = null;
    start.call(this);
  };
}"""


@contextmanager
def browsing(*options: object) -> Iterator[tuple[Browser, str]]:
    with serving(sys.executable, "app.py", *options) as url, sync_playwright() as playwright:
        microphone = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=microphone), url


def _taps(page: Page) -> dict[str, float]:
    """Taps on the plot, all over the recording."""
    page.evaluate(_TAP_TIMES)
    width = page.evaluate("overlay.clientWidth")
    for count in range(1, TAPS + 1):
        page.click("#overlay", position={"x": width * (count * 0.618 % 1), "y": 200})
        page.wait_for_function(f"taps.length === {count}")
    times, events = page.evaluate("taps"), page.get_attribute("#call-rows > *", "aria-setsize")
    return {"events": int(events or 0), "tap ms": round(median(times)), "slowest tap ms": round(max(times))}


def timings() -> None:
    cases = {
        f"{seconds:g} s": ("pig-context", dense("pigs", seconds), None) for seconds in (0.3, 10, 30, 3600)
    }
    found = {}
    with browsing() as (browser, url):
        for name, (model, audio, photo) in {
            **cases,
            "3,000 events": ("pig-context", spaced(3_150, 3_600), None),
            "30 s and a photo": ("garden-birds", dense("birds", 30), phone_photo()),
        }.items():
            page = browser.new_page()
            page.set_default_timeout(300_000)
            page.goto(f"{url}/?model={model}")
            page.wait_for_function("window.Plotly && document.querySelector('#uaf[data-ready]')")
            if photo:
                page.set_input_files("#photo-file", photo)
                page.wait_for_selector("#noise:enabled")
            answers, sweeps = [], []
            for _ in range(1 if name in ("3600 s", "3,000 events") else 5):
                page.evaluate(f"void (window.answered = ({_ANSWER_TIME})())")
                page.set_input_files("#audio-file", audio)
                answers.append(page.evaluate("answered"))
                shown = time.perf_counter()
                page.wait_for_selector("#noise:enabled")
                sweeps.append(time.perf_counter() - shown)
            slider = median(page.evaluate(_SLIDER_TIMES))
            found[name] = {
                "answer": round(median(answers), 2),
                "slider ready": round(median(sweeps), 2),
                "slider ms": round(slider, 1),
            } | (_taps(page) if name == "3,000 events" else {})
            page.close()
    results["page"] = found


def crowd() -> None:
    """Every reply is checked against the library."""
    files = sorted(many_calls().iterdir())[:REQUESTS]
    with tempfile.TemporaryDirectory() as scratch:
        for number in range(0, REQUESTS, 10):
            files[number] = Path(scratch, f"bad-{number}.wav")
            files[number].write_text(f"not a sound {number} " * 20)
            files[number + 5] = dense("pigs", 10 if number % 20 else 30)
        names = ("pig-context", "pig-valence", "cat-context")
        expected = [list(uaf.load(name).predict_many(files[turn::3])) for turn, name in enumerate(names)]
        stored = Path(scratch, "server")
        with serving(sys.executable, "app.py", env={"GRADIO_TEMP_DIR": str(stored)}) as url:
            server = next(each for each in psutil.Process().children() if "app.py" in each.cmdline())
            # Gradio's client can cancel a call that starts just as another thread's call ends.
            spare = [Client(url, verbose=False) for _ in range(VISITORS + 1)]
            client_of = cache(lambda thread: spare.pop())

            def ask(file: Path, model: str) -> dict[str, Any]:
                client = client_of(threading.get_ident())
                return client.predict(audio=handle_file(file), model=model, api_name="/predict")

            def is_right(number: int) -> bool:
                record, truth = (
                    ask(files[number], names[number % 3]),
                    expected[number % 3][number // 3],
                )
                close = abs((record["uncertainty"] or 0) - (truth.uncertainty or 0)) < 1e-3
                return close and (record["file"], record["error"], record["label"]) == (
                    files[number].name,
                    truth.error,
                    truth.label,
                )

            def disk() -> float:
                return round(sum(path.stat().st_size for path in stored.glob("*/uploads/*/*")) / 1e6, 1)

            right, memory, started = 0, [], time.perf_counter()
            with ThreadPoolExecutor(VISITORS) as pool:
                for first in range(0, REQUESTS, 200):
                    right += sum(pool.map(is_right, range(first, first + 200)))
                    memory.append(server.memory_info().rss // 2**20)
                found = {
                    "right": right,
                    "of": REQUESTS,
                    "seconds": round(time.perf_counter() - started),
                    "MB after each 200": memory,
                }
                found["disk MB at the end"] = disk()
                longest, waits = pool.submit(ask, dense("pigs", 3600), names[0]), []
                while not longest.done():
                    asked = time.perf_counter()
                    ask(dense("pigs", 10), names[0])
                    waits.append(time.perf_counter() - asked)
            assert longest.result()["error"] is None
            results["crowd"] = found | {"slowest short clip beside an hour": round(max(waits), 2)}
