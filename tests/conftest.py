from pathlib import Path

import pytest

pytest.register_assert_rewrite("command", "gpu_checkers", "models", "shell")


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Each test works in an empty folder, untouched by the user's choice of backends."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DEPUTY_BACKENDS", raising=False)
    monkeypatch.delenv("DEPUTY_PLUGIN_PATH", raising=False)
