"""The playground on an app from a `site.toml`."""

import json
import sys
from pathlib import Path

import pytest
from playwright.async_api import expect
from support.viewing import serving

pytestmark = pytest.mark.anyio

NOTES_APP = Path(__file__).parents[1] / "support/notes_app.py"


async def test_a_person_names_an_app_and_no_other_page_can(page, tmp_path):
    for name in ("given", "typed"):
        (tmp_path / name / "data").mkdir(parents=True)
        command = f"touch started; exec {sys.executable} -S {NOTES_APP} {{port}} {{state}}"
        (tmp_path / name / "site.toml").write_text(f'command = {json.dumps(command)}\nstate = "data"')
    typed = str(tmp_path / "typed/site.toml")
    with serving(tmp_path / "given/site.toml") as url:
        refused = await page.request.post(url, form={"site": typed}, headers={"Origin": "http://127.0.0.1:1"})
        await page.goto(f"{url}?site={typed}")
        await expect(page.get_by_role("button", name="given")).to_be_visible()
        assert (refused.status, list(tmp_path.glob("*/started"))) == (403, [])
        await page.get_by_label("Path of a site.toml").fill(typed)
        await page.get_by_role("button", name="Start", exact=True).click()
        await expect(page.locator("h1")).to_have_text("Playground: typed")
        await page.get_by_role("button", name="Page").click()
        await page.locator(".drawn div:has(> .pick)", has_text="Go").last.locator(".pick").click()
        await page.get_by_role("button", name="Try it in a fork").click()
        await expect(page.locator(".data")).to_contain_text("adds 1 row of notes")
