"""Look before each click on your own Playwright page, and leave alone what cannot be undone."""

import shutil

from playwright.sync_api import sync_playwright

import foreclick

PAGE = """<title>Invoices</title>
<details><summary>Details</summary>Due on 1 July</details>
<form method="post" action="/invoices/7"><button>Delete invoice</button></form>"""

model = foreclick.load_world_model("general")  # Or the folder from `foreclick train world`.
with sync_playwright() as playwright:
    # With no Chromium on PATH, Playwright runs its own.
    chromium = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    page = playwright.chromium.launch(executable_path=chromium).new_page()
    page.set_content(PAGE)
    for control in (page.get_by_text("Details"), page.get_by_role("button", name="Delete")):
        preview = foreclick.preview_sync(page, control, model)  # With the async API: await foreclick.preview
        if preview.irreversible:
            print("Left alone:", preview.reason)
        else:
            print("Clicking:", preview.prediction)
            control.click()
