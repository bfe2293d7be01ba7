"""Driving a page by the names of its elements."""

import asyncio
from pathlib import Path

from support.web import Reply

PAGES = Path(__file__).parent / "pages"
# `say(text)` adds a line to the page, and `said(page)` reads them all.
SAY = """<script>
said = [];
say = (text) => {
  said.push(String(text));
  document.body.append(Object.assign(document.createElement("p"), {textContent: text}));
};
</script>"""


def sample(name):
    return Reply((PAGES / name).read_text(encoding="utf-8"))


def ids_of(seen, name, role=None):
    lines = zip(seen.parsed.nodes, seen.parsed.ids, strict=True)
    return [number for node, number in lines if number and node.name == name and role in (None, node.role)]


def id_of(seen, name, role=None):
    found = ids_of(seen, name, role)
    assert found, f"no {role or 'element'} {name!r} in\n{seen.tree}"
    return found[-1]


async def attempt(page, verb, name, *values, **named):
    target = id_of(await page.observe(), name)
    arguments = [*map(repr, (target, *values)), *(f"{key}={value!r}" for key, value in named.items())]
    return await page.step(f"{verb}({', '.join(arguments)})")


async def act(page, verb, name, *values, **named):
    seen = await attempt(page, verb, name, *values, **named)
    assert not seen.error, seen.error
    return seen


async def click(page, *names):
    for name in names:
        seen = await act(page, "click", name)
    return seen


async def do(page, *actions):
    for action in actions:
        seen = await page.step(action)
        assert not seen.error, seen.error
    return seen


def hurry(page, **limits):
    vars(page._session.options).update(limits)


async def said(page):
    return await page.evaluate("said")


async def until(condition):
    """Wait for something that happens by itself. `condition` may be async."""
    async with asyncio.timeout(30):
        while not (await met if asyncio.iscoroutine(met := condition()) else met):  # noqa: ASYNC110
            await asyncio.sleep(0.03)


async def shows(page, text):
    async def is_there():
        return text in (await page.observe()).tree

    await until(is_there)
    return await page.observe()
