"""A mirror of the app of a `site.toml`."""

import httpx
import pytest

import foreclick
from foreclick.mirror import survey


@pytest.mark.usefixtures("with_kept_chromium")
def test_it_needs_no_consent_resumes_on_a_fresh_copy_and_leaves_the_state(site_file, tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "OF_A_KIND", 1)
    file, folder = site_file(), tmp_path / "M"
    state = {each: each.read_bytes() for each in (file.parent / "data").iterdir()}
    first, again = (foreclick.mirror_site(file, folder, new_tasks=0, rounds=1) for _ in range(2))
    assert first.jobs.new_values.share == 1
    assert (again.jobs.passed, again.cost.writes) == (first.jobs.passed, first.cost.writes)
    with foreclick.Arena() as arena:
        page = httpx.post(f"{arena.url(str(folder))}add", data={"text": "Tea"}, follow_redirects=True)
    assert ("seeded" in page.text, "Tea" in page.text) == (True, True)
    with pytest.raises(foreclick.ForeclickError, match=r"give --url .*site\.toml"):
        foreclick.mirror_drift(folder)
    assert foreclick.mirror_drift(folder, url=str(file)).gone == {}
    assert state == {each: each.read_bytes() for each in (file.parent / "data").iterdir()}
