from pathlib import Path

import pytest

pytest.register_assert_rewrite("command", "gpu_checkers", "models", "shell")


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Each test works in an empty folder, untouched by the user's choice of backends and by the user's cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path(__file__).parents[1] / "build/tests/cache"))
    monkeypatch.delenv("DEPUTY_BACKENDS", raising=False)
    monkeypatch.delenv("DEPUTY_PLUGIN_PATH", raising=False)
