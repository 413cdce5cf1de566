import pytest

from tests.agent.model_server import KEY, ModelServer, view_on_old
from tests.support.world import World

_NAMES = {"ollama": "ollama:tiny:1b", "gemini": "gemini:gemini-test"}


@pytest.fixture
def model(request, monkeypatch):
    """Ollama, unless the test names a provider."""
    provider = getattr(request, "param", "ollama")
    with ModelServer(provider) as server:
        monkeypatch.setenv("PAYNE_MODEL", _NAMES[provider])
        monkeypatch.setenv("PAYNE_MODEL_URL", server.url)
        for variable in ("GOOGLE_API_KEY", "OLLAMA_API_KEY"):
            monkeypatch.setenv(variable, KEY)
        yield server


@pytest.fixture
def quiet(tmp_path):
    with World(tmp_path, f"sqlite:///{tmp_path / 'payne.db'}") as world:
        yield world


@pytest.fixture
def blocked(quiet):
    quiet.ingest(view_on_old())
    quiet.create()
    return quiet
