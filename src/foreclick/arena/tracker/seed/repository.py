"""The git history of Trailhead: an import, a commit for each fixed ticket, and a tag for each release."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from foreclick.arena.company import USER, Person
from foreclick.arena.tracker.seed.project import BEGINNING, FIRST_VERSION, RELEASES, sections
from foreclick.arena.tracker.seed.stories import Fix, Story


class Commit(NamedTuple):
    """`edits` maps a path to a text in it and what replaces that. A new file has only the empty text."""

    when: datetime
    author: Person
    message: str
    edits: Mapping[str, tuple[str, str]]
    ticket: int | None = None
    tag: str | None = None


def require_plain_git() -> None:
    """Trac runs git too, and neither the hashes nor the pages may depend on anyone's settings."""
    if not shutil.which("git"):
        raise SystemExit("The sites dev and wiki need git. Install it, and put it on the PATH")
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        del os.environ[name]
    os.environ.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")


def create_repository(path: Path, stories: Mapping[int, Story]) -> dict[int, str]:
    """Returns the hash of the commit that fixed each ticket."""
    fixes = (_fixing(number, story, story.fix) for number, story in stories.items() if story.fix)
    commits = sorted([_first(stories), *fixes, *_releases()], key=lambda commit: commit.when)
    _git(path, "init", "--bare", "--template=", "--initial-branch=main")
    _git(path, "fast-import", "--quiet", given="".join(_stream(commits)))
    hashes = _git(path, "rev-list", "--reverse", "main").split()
    return {commit.ticket: name for commit, name in zip(commits, hashes, strict=True) if commit.ticket}


def config_path(component: str) -> str:
    return f"app/{component.lower()}/{component}Config.kt"


def _first(stories: Mapping[int, Story]) -> Commit:
    constants: dict[str, list[str]] = {}
    for story in stories.values():
        if story.fix:
            line = _constant(story.fix.constant, story.fix.old)
            constants.setdefault(story.fields["component"], []).append(line)
    files = sections("sources.txt") | {"gradle.properties": _version(FIRST_VERSION)}
    for component, lines in constants.items():
        head = f"package trailhead.{component.lower()}\n\nobject {component}Config"
        files[config_path(component)] = f"{head} {{\n{''.join(sorted(lines))}}}\n"
    return Commit(BEGINNING, USER, "Import the rewritten app", {path: ("", files[path]) for path in files})


def _fixing(number: int, story: Story, fix: Fix) -> Commit:
    closing = story.events[-1]
    edit = _constant(fix.constant, fix.old), _constant(fix.constant, fix.new)
    edits = {config_path(story.fields["component"]): edit}
    return Commit(closing.when, closing.author, f"{fix.subject}\n\nFixes #{number}.", edits, ticket=number)


def _releases() -> Iterator[Commit]:
    previous = FIRST_VERSION
    for release in RELEASES:
        edits = {"gradle.properties": (_version(previous), _version(release.version))}
        yield Commit(release.due, USER, f"Release {release.name}", edits, tag=f"v{release.version}")
        previous = release.version


def _constant(name: str, value: str) -> str:
    return f"    const val {name} = {value}\n"


def _version(number: str) -> str:
    return f"version={number}\n"


def _stream(commits: list[Commit]) -> Iterator[str]:
    files: dict[str, str] = {}
    for mark, commit in enumerate(commits, start=1):
        yield f"commit refs/heads/main\nmark :{mark}\n"
        yield f"committer {commit.author.name} <{commit.author.email}> {commit.when.timestamp():.0f} +0000\n"
        yield _data(f"{commit.message}\n")
        for path, (old, new) in commit.edits.items():
            files[path] = files.get(path, "").replace(old, new)
            yield f"M 100644 inline {path}\n{_data(files[path])}"
        if commit.tag:
            yield f"reset refs/tags/{commit.tag}\nfrom :{mark}\n"


def _data(text: str) -> str:
    return f"data {len(text.encode())}\n{text}\n"


def _git(path: Path, *arguments: str, given: str = "") -> str:
    command = ["git", f"--git-dir={path}", *arguments]
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout
