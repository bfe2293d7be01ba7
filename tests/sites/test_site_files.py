"""Reading a `site.toml`, and the two places where text is put into other text."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foreclick.core.errors import ForeclickError
from foreclick.core.tasks import site_of
from foreclick.environment.sites import is_local
from foreclick.sites.command.addresses import AddressRewriter
from foreclick.sites.command.settings import SiteFile, read_site_file

GOOD = 'command = "app {port} {state}"\nstate = "data"\n'


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('state = "data"', "`command` must say how the app starts"),
        (GOOD + 'logn = "a"', "Did you mean `login`?"),
        (GOOD.replace("{port}", "8000"), "Put {port} in `command`"),
        (GOOD.replace("{port}", "{prot} {PORT}"), "Did you mean {port}?"),
        (GOOD.replace("{port}", "${port}"), "no dollar sign"),
        (GOOD.replace('"app {port} {state}"', '["app {port} {state}"]'), "Leave out the brackets"),
        (GOOD.replace("{state}", "data"), "would change your own `state`"),
        (GOOD.replace('"data"', '"gone"'), "gone, which does not exist"),
        (GOOD.replace('"data"', "3"), "`state` must be one text"),
        ('command = "app {port}"', "name the folder"),
        (GOOD + 'database = "postgresql://u:hunter2@h/d"', "would change your own `database`"),
        (GOOD + '[env]\nURL = "{database}"', "`database` is not set"),
        (GOOD + '[env]\nlogin = "a.json"', "Move it above"),
        (GOOD + "[env]\nA = [1]", "`env.A` must be text"),
        (GOOD + 'login = "a.json"', "a.json, which is no file"),
        (GOOD + 'start = "http://localhost:8000/"', "with no host"),
        (GOOD + "start = /", "line 3"),
    ],
)
def test_a_mistake_is_named_with_its_fix(tmp_path, text, said):
    (tmp_path / "data").mkdir()
    (file := tmp_path / "site.toml").write_text(text)
    with pytest.raises(ForeclickError) as error:
        read_site_file(file)
    assert said in str(error.value)
    assert str(file) in str(error.value)
    assert "hunter2" not in str(error.value)


def test_only_our_own_placeholders_are_filled(tmp_path):
    (tmp_path / "data").mkdir()
    words = """["app", "{port}", 2, "--log={time} ${port}", '{"at": "{state}/x"}']"""
    (file := tmp_path / "site.toml").write_text(f'command = {words}\nstate = "data"\n[env]\nDEBUG = false')
    site, values = read_site_file(file), {"port": "1", "state": "/a b"}
    assert site.words(values) == ["app", "1", "2", "--log={time} ${port}", '{"at": "/a b/x"}']
    assert (site.state, site.environment(values)) == (tmp_path / "data", {"DEBUG": "false"})


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.text("a '\"\\$`;&*\n{}é", min_size=1))
def test_a_value_stays_one_word_in_a_shell(value):
    command = """printf '%s|' {state} "<{state}>" '<{state}>' "it's"{state} \\"{state}"""
    site = SiteFile(None, command, None, None, "/", "", {})
    printed = subprocess.check_output(site.words({"state": value}), text=True)
    assert printed == f"{value}|<{value}>|<{value}>|it's{value}|\"{value}|"


def test_what_counts_as_a_site_file():
    assert is_local("my shop/site.toml")
    assert is_local("/srv/app/staging.toml/orders?page=2")
    assert not is_local("https://example.com/pyproject.toml")
    assert [site_of("/srv/wiki/site.toml/a"), site_of("/srv/wiki/staging.toml")] == ["wiki", "staging"]


PARTS = {
    b"http://localhost:20001/a": b"http://127.0.0.1:5/a",
    b"http:\\/\\/127.0.0.1:20002": b"http:\\/\\/127.0.0.1:5",
    b"http%3A%2F%2F0.0.0.0%3A20001%2F": b"http%3A%2F%2F127.0.0.1%3A5%2F",
    b'{"port":20001}': b'{"port":5}',
    b"localhost:20003 localhost:200011 20001 example.com:20001": None,
    b"x" * 40: None,
    b"\xff\xfe": None,
}


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(list(PARTS))), st.integers(1, 70), st.sampled_from([b" ", b"/"]))
def test_addresses_are_rewritten_wherever_a_reply_is_cut(parts, size, gap):
    rewriter, data = AddressRewriter({20001, 20002}, "127.0.0.1:5", 20001), gap.join(parts)
    found = [rewriter.part(data[at : at + size]) for at in range(0, len(data), size)]
    assert b"".join([*found, rewriter.rest()]) == gap.join(PARTS[each] or each for each in parts)
