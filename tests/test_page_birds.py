"""Species lists, lanes and the place, in Chromium."""

import json
import re

import pytest
from gradio_client import Client, handle_file
from playwright.sync_api import expect

from tests.browser import chromium, expect_slider, launched, upload, visits
from tests.tone_birds import tone_birds, write_plumage, write_songs
from uaf.web.server import Page
from uaf.web.settings import Settings

DUET = [(0, 1, 6), (1, 2, 4), (2, 2, 3), (2, 6, 7)]
TYPED = {
    (52.5, 13.4): [
        "52.52, 13.405",
        "52.52,13.405",
        " 52.52\t13.405\n",
        "52,52 13,40",
        "52,52; 13,40",
        "52,52, 13,40",
        "52,52,13,40",
        "(52.52, 13.40)",
        "[52.52,13.40]",
        "+52.52 / +13.40",
        "52.52° N, 13.40° E",
        "52.52N13.40E",
        "n 52.52 e 13.40",
        "13.40 E 52.52 N",
        "52°31'12.0\"N 13°24'18.0\"E",
        "52° 31′ N, 13° 24′ E",
        "52º31’12”N 13º24’18”E",
        "52°31'12''N 13°24'18''E",
        "N 52° 31.200 E 013° 24.300",
        "52 31 12 N 13 24 18 E",
        "52°31' 13°24'",
        "52°31'12\" 13°24'18\"",
        "lat: 52.52, lon: 13.40",
        "Longitude=13.40 Latitude=52.52",
        '{"lat": 52.52, "lng": 13.40}',
        "geo:52.52,13.40?z=9",
        "52.52\u00a013.40",
        '"52.52, 13.40"',
        "https://maps.example/place/X/@50.1,8.7,9z/data=!3d52.52!4d13.405",
        "https://maps.example/?q=52.52%2C13.405",
        "https://maps.example/#map=12/52.52/13.405",
        "https://maps.example/?mlat=52.52&mlon=13.405#map=3/40/9",
    ],
    (-33.9, -70.6): [
        "-33.87, -70.65",
        "−33,87 −70,65",
        "33.87 S, 70.65 W",
        "-33.87 S -70.65 W",
        "33°52′S 70°39′W",
        "www.maps.example/@-33.87,-70.65,5z",
    ],
    (0, -0.1): ["-0.01, -0.1", "0°0'30\"S 0°6'W"],
    (52, 13): ["52, 13", "52 13", "52;13", "52°N 13°E"],
    "place.ambiguous": ["52,13", "52,5,13"],
    "place.outside": ["151.2, -33.9", "52, 181"],
    "place.unreadable": [
        "Berlin",
        "52.52",
        "52.52 N",
        "52.5 N 13.4 N",
        "52.5 - 13.4",
        "-52.5 N 13.4 E",
        "52°61'N 13°E",
        "52.5 N 13.4 O",
        "1 2 3",
        "https://maps.example/a8Kd",
        "9" * 2000,
    ],
}
READ = """async (texts) => {
  const { readCoordinates } = await import("/uaf/static/coordinates.js");
  return texts.map((text) => {
    try { return readCoordinates(text) } catch (error) { return error.said.code }
  });
}"""


@pytest.fixture(scope="module")
def models():
    return {"garden": tone_birds("Garden", 2), "world": tone_birds("World", 6_400)}


@pytest.fixture(scope="module")
def url(models):
    demo = Page(Settings(["cat-context"]))
    demo._service.models.owned = models
    with launched(demo) as address:
        yield address


@pytest.fixture(scope="module")
def duet(tmp_path_factory):
    return write_songs(tmp_path_factory.mktemp("songs") / "duet.wav", DUET)


@pytest.fixture(scope="module")
def browser(duet):
    with chromium(microphone=duet) as browser:
        yield browser


@pytest.fixture
def visit(browser, url):
    yield from visits(browser, url)


def test_a_chorus_is_a_list_and_each_overlapping_call_can_be_reached(visit, models, tmp_path):
    file = write_songs(
        tmp_path / "dawn.wav", DUET + [(3 + step, 8 + step, 10 + step) for step in range(9)], 20
    )
    expected, replies = models["world"].predict(file), []
    page = visit(
        "model=world", lambda page: page.on("response", lambda reply: replies.append(reply)), has_touch=True
    )
    upload(page, file)
    sizes = [len(each.body()) for each in replies if re.search("uaf/setup|component_server", each.url)]
    assert len(sizes) == 3 and max(sizes[:2]) < 60_000  # 6,400 labels would take ten times that
    expect(page.locator("#headline")).to_have_text("12 species")
    expect(page.locator("#bars")).to_be_hidden()
    page.click("#more-species")
    rows = page.locator("#species-list li")
    assert sorted(rows.locator("b").all_inner_texts()) == sorted(each["label"] for each in expected.present)
    third = next(each for each in expected.present if each["label"] == "Bird 2")
    when = f"2 calls, {third['first']:.0f}\xa0s to {third['last']:.0f}\xa0s"
    expect(rows.filter(has_text="Avis 2")).to_contain_text(when)
    assert len(set(rows.locator(".swatch").evaluate_all("all => all.map((it) => it.style.background)"))) == 12

    for place, event in enumerate(expected.events[:5], 1):
        page.click("#next")
        expect(page.locator("#readout")).to_have_text(re.compile(f"Call {place} of .*: {event['label']},"))
    lanes = page.locator("#lanes span")
    expect(lanes).to_have_count(8)
    expect(lanes.last).to_have_text("other species")
    page.locator("#figure").scroll_into_view_if_needed()
    for name in ("Bird 0", "Bird 2"):  # both sing at 2.5 s
        box = lanes.get_by_text(name, exact=True).bounding_box()
        page.touchscreen.tap(box["x"] + box["width"] * 2.5 / 20, box["y"] + box["height"] / 2)
        expect(page.locator("#readout")).to_contain_text(f": {name},")
    page.select_option("#filter-menu", label="Bird 11 × 1")
    expect(lanes).to_have_text(["Bird 11"])
    rows.filter(has=page.get_by_text("Bird 1", exact=True)).get_by_role("button").click()
    expect(page.locator("#readout")).to_contain_text(": Bird 1,")


def test_another_bird_and_a_photo_that_differs_or_is_left_out(visit, tmp_path):
    page = visit("model=garden&lang=de")
    upload(page, write_songs(tmp_path / "stranger.wav", [(5, 1, 3)], 4))
    expect(page.locator("#headline")).to_have_text("Ein Vogel, aber keiner dieser 2")
    expect(page.locator("#actions")).to_contain_text("6.400 Arten")
    page.click("#actions button")
    expect(page.locator("#headline")).to_have_text("Bird 5")
    upload(page, write_plumage(tmp_path / "red.png", 0), "photo")
    expect(page.locator("#headline")).to_contain_text("widersprechen")
    expect(page.locator("#alone dd")).to_contain_text(["Bird 5 (", "Bird 0 ("])
    expect(page.locator("#confidence")).to_be_hidden()
    page.locator("#noise").fill("8")
    expect(page.locator("#caption")).to_contain_text("sank")
    upload(page, write_plumage(tmp_path / "blue.png", 2), "photo")
    expect(page.locator("#notes")).to_contain_text("Das Foto bleibt außen vor: Es zeigt keine der 2 Arten")
    expect(page.locator("#headline")).to_have_text("Bird 5")
    page.click("#audio-chosen > :last-child")
    expect(page.locator("#headline")).to_have_text("Ein Vogel, aber keiner dieser 2")
    expect(page.locator("#detail")).to_contain_text("Am Ton erkennt es 6.400 Arten")


def test_the_place_is_asked_for_rounded_and_used_everywhere(visit, duet):
    sent = []
    here = {"geolocation": {"latitude": 52.5234, "longitude": 13.4115}, "permissions": ["geolocation"]}
    page = visit("model=world", lambda page: page.on("request", lambda each: sent.append(each)), **here)
    read = page.evaluate(READ, [text for texts in TYPED.values() for text in texts])
    assert [tuple(each) if isinstance(each, list) else each for each in read] == [
        reading for reading, texts in TYPED.items() for _ in texts
    ]
    upload(page, duet)
    expect(page.locator("#headline")).to_have_text("3 species")
    page.click("#place-title")
    page.click("#locate")
    expect(page.locator("#place-title")).to_have_text("Place: 52.5° N, 13.4° E")
    expect(page.locator("#place-effect")).to_contain_text("off the list, as unlikely there: Bird 1.")
    page.fill("#date", "2026-05-14")
    expect_slider(page)
    page.locator("#noise").fill("1")
    expect(page.locator("#headline")).to_have_text("2 species")
    page.click("#live")
    expect(page.locator("#species-title")).to_have_text("Heard so far")
    expect(page.locator("#species-list b")).to_have_count(2)
    page.click("#meter-stop")
    assert sorted(page.locator("#species-list b").all_inner_texts()) == ["Bird 0", "Bird 2"]
    places = [each.post_data_json["data"]["place"] for each in sent if "component_server" in each.url]
    places += [json.loads(each.headers["uaf-place"]) for each in sent if "uaf/live" in each.url]
    assert places[0] is None and places[-1] == {"latitude": 52.5, "longitude": 13.4, "date": "2026-05-14"}
    assert {each["latitude"] for each in places if each} == {52.5}
    assert not any("52.5" in each.url for each in sent)
    assert "52.5" not in page.evaluate("JSON.stringify([localStorage, sessionStorage, document.cookie])")
    assert "52.5" not in page.input_value("#embed-code")

    page.fill("#coordinates", "Berlin")
    page.keyboard.press("Enter")
    expect(page.locator("#place-status")).to_contain_text("not looked up")
    expect(page.locator("#headline")).to_have_text("3 species")
    page.click("#embed-details summary")
    page.fill("#embed-place", "48°8'N 11°W")
    page.keyboard.press("Tab")
    snippet = page.input_value("#embed-code")
    assert 'allow="microphone; geolocation"' in snippet
    page.goto(re.search('src="(.*?)"', snippet)[1].replace("&amp;", "&") + "&lang=fr")
    expect(page.locator("#place-title")).to_have_text("Lieu\xa0: 48,1° N, 11,0° O")
    assert page.evaluate(READ, [page.input_value("#coordinates")]) == [[48.1, -11]]


def test_the_endpoint_takes_a_place_and_a_date(url, duet):
    client = Client(url)

    def ask(**place):
        return client.predict(audio=handle_file(duet), model="world", api_name="/predict", **place)

    assert len(ask(latitude=52.5, longitude=13.4, date="2026-05-14")["present"]) == 2
    assert "YYYY-MM-DD" in ask(latitude=52.5, longitude=13.4, date="14/05/2026")["error"]
    assert "Give both" in ask(latitude=52.5)["error"]
