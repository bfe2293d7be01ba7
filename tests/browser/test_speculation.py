import json

import pytest
from support.ways_to_write import until
from support.web import Reply

pytestmark = pytest.mark.anyio

RULES = json.dumps({"prefetch": [{"urls": ["/notes/1/delete"]}]})


@pytest.mark.parametrize("is_in_header", [False, True])
async def test_a_page_that_only_reads_fetches_no_link_ahead(browser, web, is_in_header):
    web.serve(Reply(RULES, headers={"Content-Type": "application/speculationrules+json"}), "/rules")
    inline = f"<script type=speculationrules>{RULES}</script>" * (not is_in_header)
    headers = {"Speculation-Rules": '"/rules"'} if is_in_header else {}
    url = web.serve(Reply(f"<a href=/notes/1/delete>Delete</a>{inline}", headers=headers))
    async with browser.browse(url, writes=False) as page:
        await until(lambda: web.asked("/rules") or not is_in_header)
        assert (await page.step("click('1')")).blocked
    assert not web.asked("/notes/1/delete")
