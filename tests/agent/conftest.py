import pytest

from tests.agent.model_server import KEY, ModelServer, view_on_old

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
def blocked(sqlite_world):
    sqlite_world.ingest(view_on_old())
    sqlite_world.create()
    return sqlite_world
