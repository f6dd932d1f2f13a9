"""Every state of the page, photographed and checked by axe-core: `python -m benchmarks.states AXE_MIN_JS`.

The screenshots go to `runs/screenshots`. `npm install axe-core` gives the script.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
from playwright.sync_api import Page

from benchmarks.common import DATA, RUNS, Results
from benchmarks.inputs import FOLDER, dense
from benchmarks.page import browsing
from uaf.data import read_data

_FINDINGS = """async () => (await axe.run()).violations
  .filter(({ impact }) => ["serious", "critical"].includes(impact))
  .map(({ id, nodes }) => `${id}: ${nodes[0].target}`)"""


def states(page: Page, url: str) -> Iterator[str]:
    def give(file: Path, kind: str = "audio") -> str:
        page.set_input_files(f"#{kind}-file", file)
        page.wait_for_selector("#uaf:not([data-state=working])")
        page.wait_for_function("why.hidden || !noise.checkVisibility() || !noise.disabled")
        return page.get_attribute("#uaf", "data-state") or ""

    page.goto(url)
    page.wait_for_selector("#uaf[data-ready]")
    yield "empty"
    page.click("#examples button")
    page.wait_for_selector("#noise:enabled")
    yield "example"
    page.fill("#noise", "7")
    yield "noisy"
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    yield "unfolded"
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = false))")
    soundfile.write(FOLDER / "silence.wav", np.zeros(32_000), 16_000)
    calls = [row.audio.path for row in read_data(DATA / "pigs").rows if row.audio][::331]
    others = [
        next((DATA / "other-sounds/audio/speech").iterdir()),
        FOLDER / "silence.wav",
        DATA / "README.md",
    ]
    seen = set()
    for file in (*calls, *others):
        if (state := give(file)) not in seen:
            seen.add(state)
            yield state
    for name, seconds in (("minute", 60), ("long", 240)):
        give(dense("pigs", seconds))
        yield name
    page.get_by_text("Garden birds").click()
    birds = [
        row for row in read_data(DATA / "birds").rows if row.label in ("European Robin", "Eurasian Wren")
    ]
    song = next(row for row in birds if row.audio)
    assert song.audio is not None
    give(song.audio.path)
    for name, same in (("bird", True), ("disagreement", False)):
        give(next(row.photo for row in birds if row.photo and (row.label == song.label) == same), "photo")
        yield name
    page.route("**/call/analyse", lambda route: None)
    page.click("#examples button")
    yield "working"
    page.unroute_all(behavior="ignoreErrors")
    page.goto(f"{url}&layout=compact&model=cat-context&example=1")
    page.wait_for_selector("#noise:enabled")
    yield "compact"


if __name__ == "__main__":
    findings, count, script = {}, 0, Path(sys.argv[1]).read_text()
    FOLDER.mkdir(parents=True, exist_ok=True)
    with browsing() as (browser, url):
        for width, theme in ((1200, "light"), (360, "dark")):
            page = browser.new_page(viewport={"width": width, "height": 800})
            page.add_init_script(script)
            for state in states(page, f"{url}/?theme={theme}"):
                name, count = f"{state}-{width}-{theme}", count + 1
                page.screenshot(
                    path=RUNS / "screenshots" / f"{name}.png", full_page=True, animations="disabled"
                )
                found = page.evaluate(_FINDINGS) + ["scrolls sideways"] * (
                    page.evaluate("document.documentElement.scrollWidth") > width
                )
                if found:
                    findings[name] = found
    Results("states")["axe-core"] = {"states": count, "serious or critical": findings}
