"""A small model on a private Ollama server, set up in a cache folder."""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import platformdirs

from payne.errors import PayneError

WEIGHTS = "HuggingFaceTB/SmolLM2-360M-Instruct"
NAME = "smollm2-360m-instruct"

_FILES = ("config.json", "generation_config.json", "tokenizer*.json", "special_tokens_map.json")
_START_SECONDS = 60
# The weights' own chat format, which an import from a folder does not carry over.
_MODELFILE = '''FROM ./weights
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER num_ctx 4096
'''


@contextmanager
def serving() -> Iterator[str]:
    """The URL of a server on loopback that has the model."""
    cache = Path(os.environ.get("PAYNE_EVAL_CACHE") or platformdirs.user_cache_dir("payne-eval"))
    cache = cache.resolve()
    cache.mkdir(parents=True, exist_ok=True)
    ollama, address = _program(cache), f"127.0.0.1:{_free_port()}"
    env = os.environ | {
        "HOME": str(cache),
        "OLLAMA_HOST": address,
        "OLLAMA_MODELS": str(cache / "models"),
        "OLLAMA_NO_CLOUD": "1",
    }
    with (cache / "ollama.log").open("w") as log:
        server = subprocess.Popen([ollama, "serve"], env=env, stdout=log, stderr=log)
        try:
            if f"{NAME}:latest" not in _models(f"http://{address}", server, log.name):
                _download(cache / "weights")
                (cache / "Modelfile").write_text(_MODELFILE)
                _run([ollama, "create", NAME, "-f", "Modelfile"], env=env, cwd=cache)
            yield f"http://{address}"
        finally:
            server.terminate()
            server.wait()


def _program(cache: Path) -> str:
    prefix = cache / "ollama"
    if found := shutil.which("ollama") or shutil.which("ollama", path=prefix / "bin"):
        return found
    if not shutil.which("micromamba"):
        raise PayneError(
            "Ollama is missing. Install it, or micromamba to have it fetched, or set PAYNE_MODEL."
        )
    channel = ["--override-channels", "-c", "conda-forge"]
    _run(["micromamba", "create", "-y", "-p", str(prefix), *channel, "ollama=*=cpu*"])
    return str(prefix / "bin" / "ollama")


def _download(folder: Path) -> None:
    if (folder / "model.safetensors").exists() and (folder / "tokenizer.json").exists():
        return
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    try:
        from huggingface_hub import snapshot_download
    except ImportError:
        raise PayneError(
            f"The weights of {WEIGHTS} are missing. To have them fetched (0.7 GB), run "
            "`.venv/bin/python -m pip install huggingface_hub`. Or set PAYNE_MODEL."
        ) from None
    try:
        snapshot_download(WEIGHTS, local_dir=folder, allow_patterns=[*_FILES, "model.safetensors"])
    except Exception as error:
        raise PayneError(f"{WEIGHTS} could not be downloaded: {error}") from error


def _models(url: str, server: subprocess.Popen[bytes], log: str) -> list[str]:
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            listed = httpx.get(f"{url}/api/tags", trust_env=False).json()
            return [each["name"] for each in listed["models"] or ()]
        except httpx.TransportError:
            time.sleep(0.2)
    raise PayneError(f"Ollama did not start. See {log}.")


def _run(command: list[str], env: dict[str, str] | None = None, cwd: Path | None = None) -> None:
    done = subprocess.run(command, env=env, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise PayneError(f"`{' '.join(command)}` failed: {done.stderr[-500:]}")


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
