"""The README's picture of the page: `python -m benchmarks.screenshot`. It shows only a synthetic sound."""

from benchmarks.common import ROOT
from benchmarks.page import browsing

if __name__ == "__main__":
    with browsing() as (browser, url):
        page = browser.new_page(viewport={"width": 1100, "height": 800})
        page.goto(f"{url}/?theme=light&lang=en&example=synthetic-squeals")
        page.wait_for_selector("#noise:enabled", timeout=120_000)
        page.wait_for_selector("#plot.js-plotly-plot")
        clean = page.inner_text("#headline")
        for step in range(7, 0, -1):  # the most noise that leaves the answer as it was
            page.fill("#noise", str(step))
            if page.inner_text("#headline") == clean:
                break
        page.locator("#noise").blur()
        height = page.locator("#why").evaluate("card => card.getBoundingClientRect().bottom + scrollY")
        page.screenshot(
            path=ROOT / "docs" / "screenshot.png",
            full_page=True,
            clip={"x": 0, "y": 0, "width": 1100, "height": height + 16},
            animations="disabled",
        )
