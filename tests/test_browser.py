"""The built book in Chromium, opened from disk, with every other request blocked."""

import io
import re
import shutil
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import numpy as np
import pytest
import yaml
from PIL import Image
from playwright.sync_api import Error, expect, sync_playwright

CONTENTS = yaml.safe_load((Path(__file__).parents[1] / "_toc.yml").read_bytes())
PAGES = [CONTENTS["root"], *(c["file"] for part in CONTENTS["parts"] for c in part["chapters"])]
DESKTOP, PHONE = {"width": 1400, "height": 900}, {"width": 360, "height": 740}
NO_CHROMIUM = """The browser tests need Chromium. Get it in one of these ways:
    sudo apt-get install chromium
    .venv/bin/playwright install --with-deps chromium
Or leave them out: make test ARGS="--ignore tests/test_browser.py\""""


@pytest.fixture(scope="module")
def page():
    """One tab, as each new one takes seconds, in the Chromium on PATH or else Playwright's own."""
    with sync_playwright() as playwright:
        reasons = []
        for path in [*filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None]:
            try:
                chromium = playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])
                break
            except Error as error:
                reasons.append(error.message.splitlines()[0])
        else:
            pytest.fail("\n".join([NO_CHROMIUM, "", *reasons]), pytrace=False)
        yield chromium.new_page(reduced_motion="reduce", offline=True)
        chromium.close()


@contextmanager
def visit(page, root, address, viewport=DESKTOP):
    """Load a page. Gives the list of its errors, which goes on growing."""
    errors = []
    listeners = {
        "console": lambda line: line.type == "error" and errors.append((line.text, line.location)),
        "pageerror": lambda error: errors.append(error.message),
    }
    page.route(re.compile(f"^(?!{re.escape(root.as_uri())}/)"), lambda route: route.abort())
    for event, listener in listeners.items():
        page.on(event, listener)
    try:
        page.set_viewport_size(viewport)
        page.goto(f"{root.as_uri()}/{address}")
        page.evaluate("""async () => {
            await window.MathJax?.startup?.promise;
            await document.fonts.ready;
            document.querySelectorAll("article details").forEach(fold => fold.open = true);
        }""")
        yield errors
    finally:
        page.unroute_all()
        for event, listener in listeners.items():
            page.remove_listener(event, listener)


def unrendered_equations(page):
    """An unknown macro is no error to MathJax, which prints its name instead."""
    return page.evaluate(r"""() => {
        const prose = document.querySelector("article").cloneNode(true);
        prose.querySelectorAll("pre, code, .sig, .math").forEach(node => node.remove());
        const bad = [...document.querySelectorAll("article .math")].filter(math =>
            !math.querySelector("mjx-container") || math.querySelector("mjx-merror")
            || /\\[a-z]/i.test(math.textContent));
        return [...bad.map(math => math.textContent),
                ...prose.textContent.match(/\$[^$\n]+\$|\\[a-z]+\{/g) ?? []];
    }""")


def broken_images(page):
    return page.evaluate("[...document.images].filter(i => !i.naturalWidth).map(i => i.src)")


@cache
def anchors(file):
    return set(re.findall(r'\bid="([^"]+)"', file.read_text("utf-8")))


def broken_links(page, root):
    def resolves(link):
        file = Path(url2pathname(link.path))
        found = file.is_relative_to(root) and file.is_file()
        return found and (not link.fragment or unquote(link.fragment) in anchors(file))

    links = map(urlsplit, set(page.evaluate("[...document.links].map(link => link.href)")))
    return [link.geturl() for link in links if link.scheme == "file" and not resolves(link)]


def overflowing(page):
    """What reaches past the screen's edge, unless it is in a box that scrolls."""
    return page.evaluate("""() => {
        const root = document.documentElement, article = document.querySelector("article");
        const past = node => node.getBoundingClientRect().right > root.clientWidth + 1;
        const scrolls = node => node !== article && (
            /auto|scroll/.test(getComputedStyle(node).overflowX) && !past(node)
            || scrolls(node.parentElement));
        const spills = node => node.matches("p, li, dt, h1, h2, h3")
            && node.getBoundingClientRect().left + node.scrollWidth > root.clientWidth + 1;
        const wide = [...article.querySelectorAll(":not(mjx-assistive-mml, mjx-assistive-mml *)")]
            .filter(node => (past(node) || spills(node)) && !scrolls(node));
        return [...wide.slice(0, 3).map(node => node.outerHTML.slice(0, 150)),
                ...root.scrollWidth > root.clientWidth ? ["the page scrolls sideways"] : []];
    }""")


def illegible_figures(page):
    """Figures whose darkest ink has a contrast under 7 with their commonest shade, on screen."""
    styles = page.evaluate("""[...document.querySelectorAll("article img")].map(getComputedStyle)
        .map(style => [style.filter, style.opacity, style.backgroundColor].join())""")
    faint = []
    for index in map(styles.index, set(styles)):  # one of each style, as screenshots are slow
        figure = page.locator("article img").nth(index)
        figure.evaluate("image => image.decode()")  # or a busy machine may not have painted it yet
        shot = figure.screenshot(animations="disabled")
        shades = np.asarray(Image.open(io.BytesIO(shot)).convert("L"))[8:-8, 8:-8]
        ink, paper = (np.array([shades.min(), np.bincount(shades.ravel()).argmax()]) / 255) ** 2.2
        if (paper + 0.05) / (ink + 0.05) < 7:
            faint.append(figure.get_attribute("alt"))
    return faint


def faults(page, root, address):
    """Every check, on one loading of a page."""
    with visit(page, root, address) as errors:
        found = {
            "equations": unrendered_equations(page),
            "images": broken_images(page),
            "links": broken_links(page, root),
        }
        page.evaluate("document.documentElement.dataset.theme = 'dark'")
        found["dark"] = illegible_figures(page)
        page.set_viewport_size(PHONE)
        found["phone"] = overflowing(page)
        return {check: items for check, items in (found | {"console": errors}).items() if items}


@pytest.mark.parametrize("name", [*PAGES, "genindex"])
def test_a_page_works(page, built, name):
    assert faults(page, built / "html", f"{name}.html") == {}


@pytest.mark.parametrize(
    ("check", "body"),
    [
        ("console", "<script>undefinedName</script>"),
        ("console", "<script src='../outside.js'></script>"),
        ("equations", r"<span class='math'>\(x\)</span>"),
        ("equations", r"MATHJAX<span class='math'>\(\unknown x\)</span>"),
        ("equations", r"MATHJAX<span class='math'>\(x^\)</span>"),
        ("equations", "<p>$x^2$</p>"),
        ("images", "<img src='page.html' width=50 height=50>"),
        ("links", "<a href='absent.html'>a</a>"),
        ("links", "<a href='#absent'>a</a>"),
        ("phone", "<div style='overflow: hidden'><p style='width: 500px'>cut off</p></div>"),
        ("dark", "<style>[data-theme=dark] {background: #111}</style><img src='ink.png'>"),
    ],
)
def test_each_check_can_fail(page, built, tmp_path, check, body):
    root = tmp_path / "html"
    root.mkdir()
    (tmp_path / "outside.js").touch()
    (root / "_static").symlink_to(built / "html/_static")
    clear = Image.new("RGBA", (60, 60))
    clear.paste("black", (25, 25, 35, 35))
    clear.save(root / "ink.png")
    chapter = (built / "html/notebooks/01_power_flow.html").read_text("utf-8")
    script = re.search(r'src="\.\./(_static/[^"]*mathjax[^"]*)"', chapter)[1]
    body = body.replace("MATHJAX", f"<script src='{script}'></script>")
    (root / "page.html").write_text(f"<!doctype html><article>{body}</article>")
    assert check in faults(page, root, "page.html")


@pytest.mark.parametrize(("word", "hits"), [("Newton", 1), ("Xyzzy", 0)])
def test_search_finds_what_is_there(page, built, word, hits):
    with visit(page, built / "html", "book/index.html") as errors:
        page.locator(".search-button__button:visible").first.click()
        page.keyboard.type(f"{word}\n")
        page.get_by_text(re.compile("Search finished|did not match")).wait_for()
        found = page.locator("ul.search a[href*='01_power_flow']").count()
        assert min(found, 1) == hits and not errors


def test_the_menu_opens_on_a_phone(page, built):
    with visit(page, built / "html", "book/index.html", PHONE):
        link = page.locator("nav.bd-links a[href*='01_power_flow']")
        expect(link).not_to_be_in_viewport()
        page.locator(".primary-toggle:visible").click()
        expect(link).to_be_in_viewport()


def test_the_first_page_fits_one_screen(page, built):
    with visit(page, built / "html", "book/index.html"):
        page.evaluate("document.querySelector('article .warning')?.remove()")  # smoke's
        last = page.locator("article li").last.bounding_box()
        assert last["y"] + last["height"] <= DESKTOP["height"]
