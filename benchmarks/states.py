"""Every state of the page, photographed and checked by axe-core: `python -m benchmarks.states AXE_MIN_JS`.

The screenshots go to `runs/screenshots`. `npm install axe-core` gives the script.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
from playwright.sync_api import Page

from benchmarks.common import DATA, RUNS, Results, birdnet_file
from benchmarks.inputs import FOLDER, RATE, spaced
from benchmarks.page import browsing
from benchmarks.world import rows_in
from uaf.birdnet.files import VARIABLE
from uaf.signal.decode import Clip, Recording
from uaf.signal.encode import write_audio

_FINDINGS = """async () => (await axe.run()).violations
  .filter(({ impact }) => ["serious", "critical"].includes(impact))
  .map(({ id, nodes }) => `${id}: ${nodes[0].target}`)"""
_SETTLED = """!document.querySelector("#uaf[data-state=working]")
  && (why.hidden || !noise.checkVisibility() || !noise.disabled)"""
_LOOKS = {"en": ((1200, "light"), (360, "dark")), "de": ((360, "light"), (1200, "dark"))}


def _chorus() -> Path:
    clips = [row["file"] for row in rows_in("soundscapes/clips.csv", False)[:20]]
    return write_audio(
        FOLDER / "chorus.wav", np.concatenate([Recording(Clip(each)).read(RATE) for each in clips]), RATE
    )


def _unknown_bird() -> Path:
    return next(
        row["file"] for row in rows_in("other-birds/audio.csv", False) if row["label"] == "Cuculus canorus"
    )


def states(page: Page, url: str) -> Iterator[str]:
    def press(*selectors: str) -> None:
        for selector in selectors:
            page.locator(selector).first.dispatch_event("click")
            page.wait_for_function(_SETTLED)

    def give(file: Path, kind: str = "audio") -> None:
        page.set_input_files(f"#{kind}-file", file)
        page.wait_for_function(_SETTLED)

    def unfold(is_open: bool) -> None:
        page.evaluate(
            "open => document.querySelectorAll('details').forEach((it) => (it.open = open))", is_open
        )

    page.goto(url)
    page.wait_for_selector("#uaf[data-ready]")
    yield "empty"
    press("#examples button")
    yield "example"
    press("#more-examples", "[value=pig-grunting]", "#others button", "#next")
    page.fill("#noise", "7")
    unfold(True)
    yield "unfolded"
    unfold(False)
    press("[value=dog-barking]")
    yield "refusal"
    give(DATA / "examples" / "cat-meowing.ogg")
    page.wait_for_selector("#actions button")
    yield "offer"
    soundfile.write(FOLDER / "silence.wav", np.zeros(32_000), 16_000)
    give(FOLDER / "silence.wav")
    yield "silence"
    give(DATA / "README.md")
    yield "error"
    give(spaced(77, 1200))
    page.fill("#noise", "6")
    yield "long"
    page.fill("#noise", "0")
    press("#next", "#next", *["#zoom-in"] * 4)
    page.wait_for_function("plot.layout.images[0].sizex < 60")
    yield "zoomed"
    press("#audio-chosen > :last-child", "[data-icon=bird]", "#examples button")
    yield "bird"
    press("[value=robin-photo]")
    yield "bird and photo"
    give(DATA / "examples" / "blackbird-photo.jpg", "photo")
    yield "disagreement"
    press("#photo-chosen > :last-child")
    give(_chorus())
    yield "species"
    give(_unknown_bird())
    yield "another bird"
    press("#actions button")
    yield "world"
    give(_chorus())
    press("#place-title")
    page.fill("#coordinates", "43.6, 4.5")
    page.keyboard.press("Enter")
    page.wait_for_selector("#place-effect")
    page.wait_for_function(_SETTLED)
    yield "place"
    page.click("#live")
    page.wait_for_selector("#meter")
    page.wait_for_selector("#why")
    yield "live"
    page.click("#record")
    page.wait_for_selector("#live:disabled")
    yield "recording"
    page.click("#record")
    page.wait_for_selector("#show-again", state="hidden")
    page.route("**/component_server/", lambda route: None)
    page.click("#examples button")
    yield "working"
    page.unroute_all(behavior="ignoreErrors")
    page.goto(f"{url}&mode=quiz")
    page.wait_for_selector("#quiz-options button")
    yield "quiz"
    press("#quiz-options button")
    yield "guessed"
    page.goto(f"{url}&layout=compact&animal=cat&example=cat-one-meow")
    page.wait_for_selector("#noise:enabled")
    yield "compact"


def findings_in(page: Page, name: str, width: int, theme: str) -> list[str]:
    page.set_viewport_size({"width": width, "height": 800})
    page.evaluate("dark => document.body.classList.toggle('dark', dark)", theme == "dark")
    page.screenshot(path=RUNS / "screenshots" / f"{name}.png", full_page=True, animations="disabled")
    sideways = page.evaluate("document.documentElement.scrollWidth") > width
    return page.evaluate(_FINDINGS) + ["scrolls sideways"] * sideways


if __name__ == "__main__":
    findings, script = {}, Path(sys.argv[1]).read_text()
    os.environ[VARIABLE] = str(birdnet_file())
    FOLDER.mkdir(parents=True, exist_ok=True)
    with browsing("--examples", DATA / "examples") as (browser, url):
        for language, looks in _LOOKS.items():
            page = browser.new_page()
            page.set_default_timeout(120_000)
            page.add_init_script(script)
            for state in states(page, f"{url}/?lang={language}"):
                for width, theme in looks:
                    name = f"{state}-{language}-{width}-{theme}"
                    findings[name] = findings_in(page, name, width, theme)
            page.close()
    found = {name: each for name, each in findings.items() if each}
    Results("states")["axe-core"] = {"states": len(findings), "serious or critical": found}
