"""Keeps the ledger, and runs the tests that read it last."""

import ctypes
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from ai_edge_litert import schema_py_generated as schema
from ledger import LEDGER, Node
from releases import DIFFERENCES, IS_ORACLE

from runtimes import ROOT

M_PERTURB = -6  # glibc's


def pytest_configure():
    """Fills new memory with a pattern, so that an output that is not written cannot hold the last run's result."""
    ctypes.CDLL(None).mallopt(M_PERTURB, 0x5A)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name == "test_coverage.py")
    reasons = {} if IS_ORACLE else {name: reason for reason, names in DIFFERENCES.items() for name in names}
    for item in items:
        if item.name in reasons:
            item.add_marker(pytest.mark.xfail(reason=reasons[item.name], raises=AssertionError, strict=True))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    LEDGER.start_test()
    yield  # raises if the test fails
    LEDGER.note_pass()


@pytest.fixture(scope="session")
def whole_run(request):
    config, wanted = request.config, set(Path(__file__).parent.glob("test_reference_*.py"))
    is_filtered = any(map(config.getoption, ["keyword", "markexpr", "deselect"])) or "::" in " ".join(config.args)
    if is_filtered or not wanted <= {item.path for item in request.session.items}:
        pytest.skip("needs a run of every test_reference_*.py")


@dataclass
class Example:
    """A model for one entry of docs/operators.md."""

    model_bytes: bytes
    node: Node
    roles: tuple  # the positions of its data and its weights

    @property
    def form(self):
        return self.node.form(*self.roles)


@pytest.fixture(scope="session")
def examples(tmp_path_factory):
    """By operator."""
    folder, found = tmp_path_factory.mktemp("forms"), {}
    listing = subprocess.check_output([ROOT / "build/tests/operator_table", "--models", folder], text=True)
    for file, *roles in map(str.split, listing.splitlines()):
        model_bytes = (folder / file).read_bytes()
        model = schema.ModelT.InitFromPackedBuf(model_bytes)
        node = Node.of(model, model.subgraphs[0], model.subgraphs[0].operators[0])
        found.setdefault(node.op, []).append(Example(model_bytes, node, tuple(map(int, roles))))
    return found
