import pytest

from tests.support.outputs import HOSTILE
from tests.support.product import table


@pytest.mark.parametrize("width", [1280, 375])
def test_the_report_works_offline_at_any_width_and_keeps_text_as_text(finished, page, width):
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.set_viewport_size({"width": width, "height": 800})
    page.goto((finished / "report.html").as_uri())
    page.evaluate("document.querySelectorAll('details').forEach((one) => { one.open = true })")

    text = page.inner_text("main")
    assert "37\nverified queries" in text
    assert "92.5% (80.1% to 97.4%)" in text
    assert (HOSTILE in text, page.title()) == (True, "Task-oriented queries")
    assert any(query in text for query in table(finished, "queries")["query"])
    assert (page.locator("figure svg").count(), page.locator(".option mark").count() > 0) == (6, True)
    assert (len(fetched), page.locator("script").count()) == (1, 0)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
