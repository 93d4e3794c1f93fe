"""What a visitor does on the page, and what they see there."""

import json
import threading
import zipfile
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from playwright.sync_api import expect
from serving import from_data_url

from affordance import Scene
from affordance.datasets import load_dataset


def answer(page, photo, phrase):
    page.set_input_files("#picker input", photo)
    expect(page.locator("#answer .frame")).to_be_visible()
    ask(page, phrase)
    expect(page.locator(".panel.final").first).to_be_visible()
    settled(page)
    return page


def ask(page, phrase):
    page.fill("#action", phrase)
    page.press("#action", "Enter")


def tab(page, name):
    page.get_by_role("tab", name=name).click()


def choose(page, label, option, within="#filters"):
    page.locator(within).get_by_label(label, exact=True).select_option(label=option)
    settled(page)


def settled(page):
    """Wait until all that is shown is of the visit as it is now."""
    expect(page.locator(".page [aria-busy=true], .page .busy")).to_have_count(0)


def drag(page, *points):
    """Through points given as shares of the photo's sides; one point is a click."""
    frame = page.locator(".panel.focused .frame").bounding_box()
    places = [
        (frame["x"] + x * frame["width"], frame["y"] + y * frame["height"]) for x, y in points
    ]
    page.mouse.move(*places[0])
    page.mouse.down()
    for place in places[1:]:
        page.mouse.move(*place, steps=3)
    page.mouse.up()


def paint(page, *points):
    tab(page, "Keep")
    expect(page.locator(".brush")).to_be_visible()
    drag(page, *points)


def save(page, outcome):
    page.get_by_role("button", name="Save the case").click()
    expect(page.locator("#status")).to_contain_text(outcome)


def phrases_in(folder):
    return [pair.affordance for pair in load_dataset(folder).pairs("all")]


def download(page, button):
    tab(page, "Keep")
    with page.expect_download() as fetched:
        page.get_by_role("button", name=button).click()
    return fetched.value.path()


def result_of(page):
    """The heatmap and the summary in the page's zip."""
    with zipfile.ZipFile(download(page, "Heatmap, mask and settings")) as archive:
        return np.load(archive.open("heatmap.npy")), json.load(archive.open("summary.json"))


def redrawn(page, action, selector="#answer img"):
    picture = page.locator(selector).first
    before = picture.get_attribute("src")
    action()
    expect(picture).not_to_have_attribute("src", before)
    return from_data_url(picture.get_attribute("src"))


def final_answers(monkeypatch):
    """(the photo's size, the phrase) of each that is computed from now on."""
    asked, real = [], Scene.ground

    def noted(scene, *args, **options):
        if not (result := real(scene, *args, **options)).provisional:
            asked.append((scene.size, result.phrase))
        return result

    monkeypatch.setattr(Scene, "ground", noted)
    return asked


def boxed(page):
    """Random weights may detect nothing, but a box always gives an object."""
    tab(page, "Correct")
    expect(page.get_by_text("Point at the right object")).to_be_visible()
    drag(page, (0.25, 0.2), (0.75, 0.8))
    expect(page.locator(".final rect.given")).to_have_count(1)
    settled(page)


@contextmanager
def held(monkeypatch, step):
    """Meanwhile that step of every `Scene` waits. Yields an event that is set once one does."""
    started, finish, real = threading.Event(), threading.Event(), getattr(Scene, step)

    def waiting(*args, **options):
        started.set()
        finish.wait(60)
        return real(*args, **options)

    monkeypatch.setattr(Scene, step, waiting)
    try:
        yield started
    finally:
        finish.set()


def answer_with(monkeypatch, result):
    """Every model gives this made result, less the objects that are switched off."""

    def ground(scene, phrase, boxes=None, *, reading=None, settings):
        kept = tuple(one for one in result.objects if one.id not in settings.without_objects)
        return replace(result, phrase=phrase, settings=settings, objects=kept, overruled=reading)

    monkeypatch.setattr(Scene, "ground", ground)


def paste(page, photo, text=""):
    """Whether the page took it for a photo."""
    script = """([bytes, text]) => {
        const clipboardData = new DataTransfer();
        clipboardData.items.add(new File([new Uint8Array(bytes)], "image.png"));
        clipboardData.setData("text/plain", text);
        const event = new ClipboardEvent("paste", { clipboardData, cancelable: true });
        return !document.dispatchEvent(event);
    }"""
    return page.evaluate(script, [list(photo.read_bytes()), text])


def faint_texts(page):
    """Those in sight whose contrast with their background is under WCAG's 4.5."""
    return page.evaluate("""() => {
        const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
        const luminance = (colour) => [0.2126, 0.7152, 0.0722].reduce((sum, share, i) => {
            const c = channels(colour)[i] / 255;
            return sum + share * (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
        }, 0.05);
        const behind = (element) => {
            const colour = getComputedStyle(element).backgroundColor;
            return (channels(colour)[3] ?? 1) < 1 ? behind(element.parentElement) : colour;
        };
        return [...document.querySelectorAll(".page *, footer *")].filter((element) => {
            const own = [...element.childNodes].some((node) => node.data?.trim());
            if (!own || !element.checkVisibility()) return false;
            const ratio = luminance(getComputedStyle(element).color) / luminance(behind(element));
            return Math.max(ratio, 1 / ratio) < 4.5;
        }).map((element) => element.textContent.trim());
    }""")
