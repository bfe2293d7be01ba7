"""The manual's links lead somewhere, the paths that it names exist, and its reference is up to date."""

import re
import runpy
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

import pytest

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md"] + [
    page.relative_to(ROOT).as_posix() for page in sorted(ROOT.glob("docs/**/*.md"))
]
FENCED = re.compile(r"^ *```.*?^ *```$", re.MULTILINE | re.DOTALL)
CODE = re.compile(r"`[^`]+`")
# From the repository's root. These are also looked for in commands.
WHOLE_PATH = re.compile(r"(?<![\w./-])(?:src|tests|benchmarks|examples|scripts|docs)/[\w./*-]*")
# From src/foreclick: a module or a package. The files of a user's store or mirror have neither form.
SOURCE_PATH = re.compile(r"[a-z_]+/(?:[\w*]+/)*(?:[\w*]+\.py)?")
USERS_FOLDERS = {"images/", "verification/", "shop/basket/", "mirror/basket/"}


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """The anchors that GitHub makes from the page's headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    counts = Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)
    return {f"{name}-{n}" if n else name for name, count in counts.items() for n in range(count)}


def leads_somewhere(link, page):
    path, _, anchor = unquote(link).partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or (target.suffix == ".md" and anchor in anchors(target)))


def broken_links(page):
    links = re.findall(r"\]\(([^)\s]+)", CODE.sub("code", prose(page)))
    return [link for link in links if not re.match(r"\w+:", link) and not leads_somewhere(link, page)]


def missing_paths(page, root):
    spans = [span.strip("`") for span in CODE.findall(prose(page))]
    blocks = FENCED.findall(page.read_text(encoding="utf-8"))
    whole = [path.rstrip(".") for code in spans + blocks for path in WHOLE_PATH.findall(code)]
    short = [span for span in spans if SOURCE_PATH.fullmatch(span) and span not in {*whole, *USERS_FOLDERS}]
    missing = [path for path in whole if not any(root.glob(path))]
    # A folder's name alone, as in "each app has a `seed/`", may be at any depth.
    patterns = {path: f"**/{path}" if re.fullmatch(r"\w+/", path) else path for path in short}
    return missing + [path for path in short if not any(root.glob(f"src/foreclick/{patterns[path]}"))]


def missing_pages(root):
    """The pages that the source sends its readers to, and that are not there."""
    return [
        f"{module.relative_to(root).as_posix()}: {link}"
        for module in sorted(root.glob("src/**/*.py"))
        for link in re.findall(r"docs/[\w/-]+\.md(?:#[\w-]+)?", module.read_text(encoding="utf-8"))
        if not leads_somewhere(link, root / "README.md")
    ]


@pytest.mark.parametrize("page", PAGES)
def test_every_link_and_path_of_a_page_exists(page):
    assert broken_links(ROOT / page) + missing_paths(ROOT / page, ROOT) == []


def test_every_page_that_the_source_names_exists():
    assert missing_pages(ROOT) == []


def test_the_readme_links_to_every_page():
    readme = prose(ROOT / "README.md")
    assert [page for page in PAGES if page != "README.md" and f"]({page})" not in readme] == []


def test_the_reference_is_up_to_date():
    written = runpy.run_path(str(ROOT / "scripts/write_reference.py"))["reference"]()
    is_current = (ROOT / "docs/reference.md").read_text(encoding="utf-8") == written
    assert is_current, "Run `python scripts/write_reference.py`."


def test_the_checks_find_what_is_broken_and_nothing_else(tmp_path):
    files = {
        "src/foreclick/core/tree.py": '"""See docs/other.md, docs/gone.md and docs/other.md#gone."""',
        "docs/other.md": "# The paper's `run`\n\n## Keys\n\n## Keys\n\n```sh\n# A comment\n```\n",
        "docs/page.md": """# Top
[a](other.md#the-papers-run) [b](other.md#keys-1) [c](#top) [d](https://example.com/x) `[e](no.md)`
[f](gone.md) [g](other.md#a-comment) [h](#bottom) ![i](gone.png)
`core/tree.py`, `core/`, `src/foreclick/core/*.py`, `site/rules.json`, `core/gone.py`, `gone/`, `tests/gone`
```sh
python benchmarks/gone.py
```
""",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    page = tmp_path / "docs/page.md"
    assert broken_links(page) == ["gone.md", "other.md#a-comment", "#bottom", "gone.png"]
    assert missing_paths(page, tmp_path) == ["tests/gone", "benchmarks/gone.py", "core/gone.py", "gone/"]
    assert missing_pages(tmp_path) == [
        "src/foreclick/core/tree.py: docs/gone.md",
        "src/foreclick/core/tree.py: docs/other.md#gone",
    ]
