"""The generated reference has the public interface with its comments, and nothing else."""

import html
import re
import sys

import pytest
from command import ROOT
from shell import sh


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    sh('"$PYTHON" "$SCRIPT" "$FOLDER"', PYTHON=sys.executable, SCRIPT=ROOT / "scripts/api_reference.py", FOLDER=folder)
    return folder


def text_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", page.read_text())).split())


@pytest.mark.parametrize(
    ("page", "name", "description"),
    [
        ("classdeputy_1_1sdk_1_1Backend.html", "supports", "Whether it runs this node"),
        ("structdeputy_1_1InterpreterOptions.html", "threads", "never more than the process has processors"),
        ("structDeputyShape.html", "rank", "where the shape is known only at run time"),
        ("c__api_8h.html", "TfLiteModelCreateFromFile", "These map the file"),
        ("python/deputy.html", "load_delegate", "Makes a delegate from a vendor's library"),
    ],
)
def test_a_name_is_followed_by_its_description(pages, page, name, description):
    assert re.search(rf"\b{name}\b.{{0,200}}{description}", text_of(pages / page))


def test_every_installed_header_has_a_page_and_no_other(pages, prefix):
    installed = [path for path in (prefix / "include").rglob("*.h") if path.read_text().count("\n") > 1]  # no aliases
    listed = [re.search(r"<title>Deputy: (\S+) File Reference", page.read_text()) for page in pages.glob("*_8h.html")]
    wanted = {str(path.relative_to(prefix / "include")) for path in installed} | {"deputy_resolver.h"}
    assert {found[1] for found in listed} == wanted


def test_private_names_are_left_out(pages):
    registry = text_of(pages / "classdeputy_1_1Registry.html")
    assert "find_backend" in registry
    assert "find_entry" not in registry
    assert list(pages.glob("*detail*")) + list(pages.glob("python/deputy/_*")) == []
