import pytest

from foreclick.core.errors import ForeclickError
from foreclick.llm.prompts import Prompt


def test_values_are_not_read_as_templates():
    assert Prompt("Goal: {{ goal }}\n").render(goal="{{ 6 * 7 }} <b>") == "Goal: {{ 6 * 7 }} <b>"


def test_a_file_saved_on_windows_replaces_the_default(tmp_path):
    file = tmp_path / "mine.jinja"
    file.write_bytes("\ufeff{% if goal %}\r\nMine:\r\n{% endif %}\r\n{{ goal }}\r\n".encode())
    assert Prompt("Default", file).render(goal="buy") == "Mine:\nbuy"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Check its path"),
        (b"\xff\xfe", "UTF-8"),
        (b" \n", "is empty"),
        (b"fine\n{% if %}", "line 2"),
        (b"{{ gaol }}", "'gaol' is undefined. It can use: goal"),
        (b"{{ goal.__class__.__mro__ }}", "unsafe"),
        (b"{{ goal + 1 }}", "cannot fill"),
    ],
)
def test_a_faulty_file_is_named_with_its_fault(tmp_path, content, message):
    file = tmp_path / "mine.jinja"
    if content is not None:
        file.write_bytes(content)
    with pytest.raises(ForeclickError, match=message) as raised:
        Prompt("Default", file).render(goal="buy")
    assert str(file) in str(raised.value)
