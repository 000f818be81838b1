"""A page as its readers meet it: on paper, on a phone, and in the dark."""

import unicodedata
from io import BytesIO

from pypdf import PdfReader

_OPEN_ALL = "document.querySelectorAll('details').forEach((one) => { one.open = true })"
_SHOWN_TEXT = """[...document.querySelectorAll('main *')].filter((one) => one.checkVisibility()
    && [...one.childNodes].some((child) => child.nodeType === Node.TEXT_NODE && child.data.trim()))"""
_OUTSIDE = f"""() => {_SHOWN_TEXT}.filter((one) => one.getBoundingClientRect().right > innerWidth + 1)
    .map((one) => one.textContent)"""
_FAINT = f"""() => {{
  const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const linear = (value) => (value <= 10 ? value / 3294 : ((value / 255 + 0.055) / 1.055) ** 2.4);
  const light = (colour) => [0.2126, 0.7152, 0.0722]
    .reduce((sum, weight, at) => sum + weight * linear(channels(colour)[at]), 0.05);
  const behind = (one) => {{
    const colour = getComputedStyle(one).backgroundColor;
    return channels(colour)[3] === 0 ? behind(one.parentElement) : colour;
  }};
  return {_SHOWN_TEXT}.filter((one) => {{
    const style = getComputedStyle(one);
    const pair = [light(one instanceof SVGElement ? style.fill : style.color), light(behind(one))];
    return Math.max(...pair) / Math.min(...pair) < 4.5;
  }}).map((one) => one.textContent);
}}"""


def printed(page):
    """The text that reaches A4 paper, with no spaces, since lines break anywhere."""
    pages = PdfReader(BytesIO(page.pdf(format="A4"))).pages
    return squeezed("".join(one.extract_text() for one in pages))


def squeezed(text):
    """On paper, "fi" is one ligature."""
    return "".join(unicodedata.normalize("NFKC", text).split())


def assert_fits(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.evaluate(_OPEN_ALL)
    assert (outside := page.evaluate(_OUTSIDE)) == [], (width, outside)
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def assert_legible_in_both_themes(page):
    """Every text has the contrast that WCAG calls AA."""
    page.evaluate(_OPEN_ALL)
    backgrounds = set()
    for theme in ("dark", "light"):
        page.emulate_media(color_scheme=theme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert (faint := page.evaluate(_FAINT)) == [], (theme, faint)
    assert len(backgrounds) == 2
