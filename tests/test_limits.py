"""docs/limits.md states the limits that hold, and input past one is refused by name."""

import io
import json
import os
import re
from pathlib import Path

import pytest
from support.saved import WEBARENA

from foreclick.arena.host import server
from foreclick.browser.login import MAX_LOGIN_BYTES, read_login
from foreclick.cluster import bundle
from foreclick.core import data_changes, files, grammar, tree
from foreclick.core.errors import ForeclickError
from foreclick.datasets import rows
from foreclick.datasets.importers import browsergym, pickles
from foreclick.graders import answers
from foreclick.guarding import fields
from foreclick.llm.prompts import Prompt
from foreclick.mirror import capture, evidence, source
from foreclick.mirror.capture import searches, submissions, trials
from foreclick.previews.predict import predict_lines
from foreclick.servers import schemas
from foreclick.servers.http import access
from foreclick.servers.mcp import tools
from foreclick.sites.command import folder, proxy
from foreclick.sites.mirror import http, search, site
from foreclick.suites.files import read_tasks
from foreclick.world_models.baselines import Rules
from foreclick.world_models.train.recipes import load_recipe

LIMITS = {
    "What goes to each worker of a cluster": bundle.MAX_BUNDLE_BYTES,
    "A tree": tree.MAX_TREE_CHARS,
    "A tree's depth": tree.MAX_TREE_DEPTH,
    "An action": grammar.MAX_ACTION_CHARS,
    "An answer that rules grade": answers.MAX_ANSWER_CHARS,
    "A row": rows.MAX_ROW_BYTES,
    "Nesting in JSON or TOML": files.MAX_NESTING,
    "A settings, recipe or prompt file": files.MAX_SETTINGS_BYTES,
    "A saved login": MAX_LOGIN_BYTES,
    "A BrowserGym step, unpacked": pickles.MAX_PICKLE_BYTES,
    "A BrowserGym step's pickle": pickles.MAX_INSTRUCTIONS,
    "A BrowserGym episode": browsergym.MAX_EPISODE_CHARS,
    "A request to the API": schemas.MAX_BODY_BYTES,
    "Time to send that request": access.BODY_SECONDS,
    "Queries in that request": schemas.MAX_QUERIES,
    "Actions to rank in a query": schemas.MAX_ACTIONS,
    "Requests in progress at the API": access.MAX_REQUESTS,
    "The part of a write that the guard reads": fields.MAX_BODY_CHARS,
    "Actions in one MCP call": tools.MAX_ACTIONS,
    "One `wait_for` over MCP": tools.MAX_WAIT_SECONDS,
    "An app's `state`": folder.MOST_FILES,
    "A request to your own app": proxy.MOST_BYTES,
    "The changes that a step keeps": data_changes.MOST_KEPT,
    "A request to an arena site": server._MAX_REQUEST_BYTES,
    "A request to a mirror, or a reply from its source": http.MOST_BYTES,
    "A mirror's evidence": evidence.MAX_EVIDENCE_BYTES,
    "Reading a mirror's source": capture._READING // 60,
    "Trying a source's forms": trials.SECONDS,
    "One use of a form": submissions._PRESSES,
    "A source's search forms": searches._SEARCHES,
    "A script's request to a mirror's source": source._POLL_SECONDS,
    "The results of a new search in a mirror": search._MOST_RESULTS,
    "Writes to one copy of a mirror": site.MOST_WRITES,
}


def test_the_docs_state_the_limits_that_hold():
    page = (Path(__file__).parents[1] / "docs/limits.md").read_text(encoding="utf-8")
    stated = {
        what: int(number.replace(",", "")) << {"MB": 20, "GB": 30}.get(unit, 0)
        for what, number, unit in re.findall(r"^\| ([^|]+) \| ([\d,]+) (\w*)", page, re.MULTILINE)
    }
    assert stated == LIMITS


def nested(levels):
    return "[" * levels + "]" * levels


def task_nested(levels):
    return f'{json.dumps(WEBARENA)[:-1]}, "notes": {nested(levels - 1)}}}'


def read_prompt(file):
    return Prompt("", file)


PAST = {
    "task": (read_tasks, "t.jsonl", "\n" + task_nested(201), "line 2: nests too deeply: the limit is 200"),
    "task list": (read_tasks, "t.json", "[\n" * 100_000, "nests too deeply"),
    "long number": (read_tasks, "t.jsonl", "9" * 5000, "line 1: holds too long a number"),
    "login": (read_login, "l.json", f'{{"cookies": [], "a": {nested(201)}}}', "limit exceeded at line 1"),
    "toml": (files.read_toml, "s.toml", f"a = {nested(200)}", "the limit is 200"),
    "toml without end": (load_recipe, "s.toml", f"a = {nested(100_000)}", "the limit is 200"),
    "toml key": (load_recipe, "s.toml", "\na" + ".a . 'b'" * 100_000 + " = 1", "line 2: a key nests"),
    "toml number": (files.read_toml, "s.toml", "a = " + "9" * 5000, "not valid TOML"),
    "toml size": (files.read_toml, "s.toml", "#" * (files.MAX_SETTINGS_BYTES + 1), "limit of 1 MB"),
    "prompt size": (read_prompt, "p.j2", "a" * (files.MAX_SETTINGS_BYTES + 1), "limit of 1 MB"),
    "prompt brackets": (read_prompt, "p.j2", f"{{{{ {nested(1000)} }}}}", "nests too deeply"),
    "prompt loops": (read_prompt, "p.j2", "{% for a in b %}" * 30 + "{% endfor %}" * 30, "nests too deeply"),
}


@pytest.mark.parametrize("case", PAST)
def test_a_file_past_a_limit_is_refused_by_name(tmp_path, case):
    read, name, text, cause = PAST[case]
    (file := tmp_path / name).write_text(text)
    with pytest.raises(ForeclickError, match=f"{re.escape(str(file))}.*{cause}"):
        read(file)


def test_a_login_may_be_larger_than_settings_up_to_its_own_limit(tmp_path):
    (file := tmp_path / "login.json").write_text('{"cookies": []}' + " " * files.MAX_SETTINGS_BYTES)
    assert read_login(file).cookies == []
    os.truncate(file, MAX_LOGIN_BYTES + 1)
    with pytest.raises(ForeclickError, match=f"{re.escape(str(file))}.*limit of 32 MB"):
        read_login(file)


def test_nesting_up_to_the_limit_is_read(tmp_path):
    (file := tmp_path / "file").write_text(task_nested(files.MAX_NESTING))
    assert len(read_tasks(file)) == 1
    file.write_text(f"a = {nested(files.MAX_NESTING - 1)}")
    assert "a" in files.read_toml(file)
    file.write_text(f'{{"cookies": [], "a": {nested(files.MAX_NESTING - 1)}}}')
    assert read_login(file).cookies == []


def test_a_list_of_tasks_over_the_row_limit_names_it(tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "MAX_ROW_BYTES", 1 << 20)
    (file := tmp_path / "tasks.json").write_text(json.dumps([WEBARENA] * 3000, indent=1))
    with pytest.raises(ForeclickError, match=r"limit of 1 MB.*on each line"):
        read_tasks(file)


def test_a_tree_is_answered_at_the_depth_limit_and_refused_past_it():
    def query(depth):
        lines = ("\t" * at + f"[{at}] button 'Go'" for at in range(depth + 1))
        return json.dumps({"axtree": "\n".join(lines), "action": f"click({depth})"})

    queries = f"{query(tree.MAX_TREE_DEPTH)}\n{query(tree.MAX_TREE_DEPTH + 1)}"
    answered, refused = predict_lines(Rules(), io.BytesIO(queries.encode()))
    assert answered.text
    assert re.match(r"standard input, line 2: `axtree`: a tree's depth .* line 2502 has more", refused)


def test_a_full_mirror_takes_no_more_and_keeps_what_it_has(tmp_path, monkeypatch):
    with evidence.Capture(tmp_path, writable=True) as seen:
        digest = seen.put(b"first")
        monkeypatch.setattr(evidence, "MAX_EVIDENCE_BYTES", 1000)
        with pytest.raises(ForeclickError, match=r"evidence\.sqlite has reached .* --scope"):
            seen.put(b"second")
        assert seen.blob(digest) == b"first"
