"""What a user does on the page."""

import pytest

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP, FORMULA = "<img src=x onerror=alert(1)>", "=1+1"


def view_of(page, chart):
    return [float(page.locator(chart).get_attribute(f"data-{e}-s")) for e in ("start", "end")]


def drag(page, target, *times_s):
    """Across a part of a chart, as `#live-chart .plot`, from the first time through the others."""
    start_s, end_s = view_of(page, target.split()[0])
    # In one step, since a lane may be drawn anew at any time.
    box = page.evaluate("s => document.querySelector(s).getBoundingClientRect().toJSON()", target)
    places = [box["x"] + (t - start_s) / (end_s - start_s) * box["width"] for t in times_s]
    y = box["y"] + box["height"] / 2
    page.mouse.move(places[0], y)
    page.mouse.down()
    for x in places[1:]:
        page.mouse.move(x, y)
    page.mouse.up()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def mark(page, chart, start_s, end_s, name, button):
    drag(page, f"{chart} .plot", start_s, end_s)
    page.get_by_placeholder("Name this motion").fill(name)
    press(page, button)


def cut_off(page, selector):
    """The texts of those elements that cannot be seen whole, in their box and in the window."""
    return page.evaluate(
        """async (selector) => {
            for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
            const nodes = [...document.querySelectorAll(selector)];
            const isCut = (node) => {
                const {left, right} = node.getBoundingClientRect();
                const boxes = node.matches(".below") ? [node] : [node, node.parentElement];
                const overflows = boxes.some((box) => box.scrollWidth > box.clientWidth + 1);
                return overflows || left === right || left < 0 || right > innerWidth;
            };
            return nodes.length ? nodes.filter(isCut).map((n) => n.value ?? n.textContent) : null;
        }""",
        selector,
    )
