"""Files as people save them read as clean ones do, or the error says why not."""

import pytest
from support.readers import READERS

from foreclick.core.errors import ForeclickError
from foreclick.core.files import read_toml

SAVINGS = {
    "windows line ends": lambda text: text.replace("\n", "\r\n"),
    "byte-order mark": lambda text: f"\ufeff{text}",
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n \t\n"),
    "no last line end": str.rstrip,
    "all at once": lambda text: "\ufeff\r\n" + text.replace("\n", "\r\n\r\n"),
}


def saved(file, text, encoding="utf-8"):
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(text.encode(encoding))
    return file


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("reader", READERS)
def test_a_saved_file_reads_as_the_clean_one(tmp_path, reader, saving):
    read, name, text = READERS[reader]
    clean = read(saved(tmp_path / name, text))
    assert clean
    assert read(saved(tmp_path / "Zoë's 100% café #2" / name, SAVINGS[saving](text))) == clean


@pytest.mark.parametrize("reader", [each for each in READERS if each != "queries"])
def test_another_encoding_is_named_as_the_cause(tmp_path, reader):
    read, name, text = READERS[reader]
    with pytest.raises(ForeclickError, match=f"{name}.*UTF-8"):
        read(saved(tmp_path / name, text, "utf-16"))


def test_an_empty_prompt_file_does_not_stand_for_the_built_in_prompt(tmp_path):
    read, name, _ = READERS["recipe's prompt"]
    with pytest.raises(ForeclickError, match="is empty"):
        read(saved(tmp_path / name, "\ufeff"))


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        (r'prompt = "C:\Users\Zoë\judge.j2"', "single quotes"),
        ("prompt = \u201cjudge.j2\u201d", "plain quotes"),
        ("seed = 2", "once"),
        ("model = mine", "quotes around text"),
    ],
)
def test_a_slip_in_toml_gets_its_own_fix(tmp_path, line, fix):
    with pytest.raises(ForeclickError, match=f"line 2.*{fix}"):
        read_toml(saved(tmp_path / "settings.toml", f"seed = 1\n{line}\n"))
