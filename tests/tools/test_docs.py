"""The manual's links, paths and excerpts match the tree."""

import re
from pathlib import Path

import pytest
from command import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
SOURCE_FOLDERS = "backends|bindings|cmake|core|demo|docs|plugins|registry|requirements|scripts|tests|tools|\\.ci"
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page: Path) -> str:
    return FENCED.sub("", page.read_text())


def anchors(page: Path) -> set[str]:
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> list[str]:
    def resolves(link: str) -> bool:
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page)))
    return [link for link in links if "://" not in link and not resolves(link)]


def missing_paths(page: Path) -> list[str]:
    """A path may have wildcards."""
    paths = re.findall(rf"`((?:{SOURCE_FOLDERS})/[\w./*-]*)`", prose(page))
    return [path for path in paths if not any(ROOT.glob(path))]


def stale_excerpts(page: Path) -> list[str]:
    """An excerpt's first line names its file, and a line of three dots stands for any code."""
    stale = []
    for language, code in FENCED.findall(page.read_text()):
        if language != "sh":
            name, _, excerpt = code.removeprefix("// ").partition("\n")
            pieces = ("".join(piece.split()) for piece in re.split(r"^ *\.\.\.$", excerpt, flags=re.MULTILINE))
            if not re.search(".*".join(map(re.escape, pieces)), "".join((ROOT / name).read_text().split())):
                stale.append(name)
    return stale


@each_page
def test_links_resolve(page):
    assert broken_links(page) == []


@each_page
def test_source_paths_exist(page):
    assert missing_paths(page) == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"](docs/{page.name}) |" not in readme] == []


def test_the_contributors_guide_quotes_the_code():
    assert stale_excerpts(ROOT / "docs/contributing.md") == []


def test_planted_faults_are_found():
    page = Path("page.md")
    page.write_text(
        "# The `cpu` backend\n"
        "[right](#the-cpu-backend) [right](page.md) [wrong](page.md#cpu) [wrong](other.md)\n"
        "`core/ops` `core/ops/*.h` `core/absent.h`\n"
        "```cpp\n// core/abi/plugin.h\n#ifndef DEPUTY_ABI_PLUGIN_H\n...\n#endif\n```\n"
        "```cpp\n// core/base/result.h\n#pragma once\n...\nint absent();\n```\n"
    )
    assert broken_links(page) == ["page.md#cpu", "other.md"]
    assert missing_paths(page) == ["core/absent.h"]
    assert stale_excerpts(page) == ["core/base/result.h"]
