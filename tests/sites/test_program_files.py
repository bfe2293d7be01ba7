from foreclick.sites.command.exchange import Exchange
from foreclick.sites.command.program_files import ProgramFiles


def test_only_an_asset_that_is_a_file_of_the_program_is_the_same_in_every_copy(tmp_path):
    for name in ("app/main.js", "app/theme.css", "data/theme.css", "data/photo.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("12345")
    program = ProgramFiles(tmp_path, tmp_path / "data")

    def is_kept(target, kind="script", length=5, *more):
        asked, answered = [("Sec-Fetch-Dest", kind)], [("Content-Length", str(length)), *more]
        return program.answered(Exchange("", "GET", target, asked, status=200, reply_headers=answered))

    assert is_kept("/static/main.js?v=2")
    assert not is_kept("/static/main.js", length=6)
    assert not is_kept("/static/main.js", "empty")
    assert not is_kept("/static/main.js", "script", 5, ("Set-Cookie", "a=b"))
    assert not is_kept("/theme.css", "style")
    assert not is_kept("/photo.png", "image")
    assert not is_kept("/made.js")
