import json
import os

import pytest

from foreclick.core.errors import ForeclickError
from foreclick.core.outputs import RECORD, VERSION, Output, OutputFile


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_a_command_replaces_its_own_file_again_and_again(tmp_path):
    for text in ("one", "two", "three"):
        OutputFile(tmp_path / "new" / "report.html", "bench").write(text)
        assert (tmp_path / "new" / "report.html").read_text() == text


@pytest.mark.parametrize(
    ("prepare", "why"),
    [
        (lambda file: file.write_text("mine"), "is not an output of `foreclick bench`"),
        (lambda file: (OutputFile(file, "bench").write("a"), file.write_text("b")), "has been edited"),
        (lambda file: OutputFile(file, "blind").write("a"), "is an output of `foreclick blind`"),
        (lambda file: os.mkfifo(file), "is not a plain file"),
        (lambda file: file.symlink_to(file.with_name("elsewhere")), "is a symbolic link"),
    ],
)
def test_any_other_file_is_refused_at_once_and_stays(tmp_path, prepare, why):
    prepare(file := tmp_path / "report.html")
    before = contents(tmp_path)
    with pytest.raises(ForeclickError, match=rf"report\.html .*{why}.*Choose another path"):
        OutputFile(file, "bench")
    assert contents(tmp_path) == before


def test_an_empty_file_has_nothing_to_lose(tmp_path):
    (file := tmp_path / "made-by-mktemp").touch()
    OutputFile(file, "bench").write("ours")
    assert file.read_text() == "ours"


def test_a_file_that_appears_during_the_work_stays(tmp_path):
    file = tmp_path / "report.html"
    with (
        pytest.raises(ForeclickError, match="not an output"),
        OutputFile(file, "bench").replacing() as scratch,
    ):
        scratch.write_text("ours")
        file.write_text("mine")
    assert contents(tmp_path) == {file: b"mine"}


def test_a_file_from_before_records_is_told_by_its_content_but_an_edit_after_that_counts(tmp_path):
    (file := tmp_path / "report.html").write_text("ours, old")
    is_earlier = lambda file: file.read_text().startswith("ours")  # noqa: E731
    OutputFile(file, "bench", is_earlier=is_earlier).write("ours, new")
    file.write_text("ours, with my notes")
    with pytest.raises(ForeclickError, match="edited"):
        OutputFile(file, "bench", is_earlier=is_earlier)


def test_a_kill_between_the_record_and_the_file_leaves_a_file_that_is_still_known(tmp_path):
    Output(tmp_path, "export").write("a", "old")
    Output(tmp_path, "export").write("a", "new")
    (tmp_path / "a").write_text("old")
    with (tmp_path / RECORD).open("a") as record:
        record.write('{"version": 1, "comm')
    Output(tmp_path, "export").write("a", "newest")
    assert Output(tmp_path, "export").objection("a") is None


def test_removing_spares_what_was_edited_and_what_lies_outside(tmp_path):
    folder, outside = tmp_path / "out", tmp_path / "outside"
    output = Output(folder, "export")
    for name in ("ours", "edited", "sub/file"):
        output.write(name, "text")
    (folder / "edited").write_text("mine")
    (folder / "sub").rename(outside)
    (folder / "sub").symlink_to(outside)
    output.remove(output.names())
    assert sorted(file.name for file in folder.iterdir()) == [RECORD, "edited", "sub"]
    assert (outside / "file").exists()


def test_a_record_of_a_newer_format_is_refused(tmp_path):
    (tmp_path / RECORD).write_text(json.dumps({"version": VERSION + 1}))
    with pytest.raises(ForeclickError, match="Upgrade Foreclick"):
        Output(tmp_path, "export")
