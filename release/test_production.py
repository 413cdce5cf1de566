"""The production page, followed with real processes."""

import os
import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import yaml

from release.pages import PRODUCTION, ROOT, block_with
from tests.support import needs
from tests.support.postgres import free_port, programs
from tests.support.waiting import until
from tests.web.test_oidc import issuer, provider

__all__ = ["issuer", "provider"]

GATE = "legacy-revenue"


def seed(cli, url):
    cli.setenv("PAYNE_DATABASE_URL", url)
    ran = cli("demo", "seed", "--catalog", cli.folder.path, "--database-url", url)
    assert ran.code == 0, ran.err


def shell(script, **settings):
    folders = [Path(sys.executable).parent, programs(), os.environ["PATH"]]
    env = os.environ | settings | {"PATH": os.pathsep.join(map(str, folders))}
    return subprocess.Popen(["bash", "-ec", script], env=env, stdout=subprocess.PIPE, text=True)


def finish(process):
    output = process.communicate(timeout=120)[0]
    assert process.returncode == 0
    return output


def test_a_team_signs_in_approves_and_is_told_of_day_2(cli, postgres_server, provider, webhook):
    seed(cli, postgres_server.new_database())
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    ours = {"PAYNE_PUBLIC_URL": url, "PAYNE_NOTIFY": webhook.url, "DATAHUB_GMS_TOKEN": "unused"}
    documented = re.findall(r"^(\w+)=", block_with(PRODUCTION, "PAYNE_OIDC_ISSUER"), re.M)
    assert set(documented) <= {*os.environ, *ours}
    commands = block_with(PRODUCTION, "payne serve").replace("8000", str(port)).splitlines()
    running = [shell(f"exec {command}", **ours) for command in commands]
    try:
        token = finish(shell(block_with(PRODUCTION, "payne token create"), **ours)).strip()
        with httpx.Client(base_url=url, follow_redirects=True, timeout=60) as browser:
            until(lambda: _is_up(browser), "the app is up")
            claims = {"email": "finance-lead@example.com", "groups": ["staff", "leads"]}
            browser.put(f"{provider.issuer}/users/lead", json=claims)
            browser.post(browser.get("/signin/oidc").url, data={"sub": "lead"})
            form = browser.get(f"/gates/{GATE}/approve").text
            fields = dict(re.findall(r'name="(csrf|seen)" value="(.*?)"', form))
            browser.post(f"/gates/{GATE}/decline", data=fields | {"reason": "To sign again"})
            assert "single sign-on" in browser.post(f"/gates/{GATE}/approve", data=fields).text

        cli.setenv("PAYNE_SERVER", url)
        cli.setenv("PAYNE_TOKEN", token)
        assert cli("gate", "check", GATE).code == 0
        cli("demo", "day2", "--catalog", cli.folder.path)
        told = until(
            lambda: [n for n in webhook.received if "revenue_forecast_export" in n["message"]],
            "the worker tells people",
        )
        assert f"{url}/gates/{GATE}" in told[0]["message"]
        assert cli("gate", "check", GATE).code == 1
    finally:
        for process in running:
            process.terminate()
    for process in running:
        finish(process)


def _is_up(browser):
    try:
        return browser.get("/healthz").is_success
    except httpx.TransportError:
        return False


@pytest.mark.parametrize("kind", ["sqlite3", "pg_dump"])
def test_a_backup_restores_the_whole_history_and_a_check_finds_what_came_after(cli, request, kind):
    server = request.getfixturevalue("postgres_server") if kind == "pg_dump" else None
    needs.program("sqlite3")
    seed(cli, server.new_database() if server else "sqlite:///payne.db")
    back_up, restore = block_with(PRODUCTION, kind).splitlines()
    history = cli("gate", "history", GATE, "--json").json

    finish(shell(back_up))
    cli("demo", "day2", "--catalog", cli.folder.path)
    cli("gate", "cancel", GATE)
    if server:
        cli.setenv("PAYNE_DATABASE_URL", server.new_database())
    finish(shell(restore))

    assert cli("gate", "history", GATE, "--json").json == history
    assert cli("gate", "check", "--all", "--json").json[0]["state"] == "invalidated"
    assert cli("doctor").code == 0


def test_the_compose_file_is_valid_and_gives_both_services_the_settings(tmp_path):
    needs.program("docker-compose")
    for name in ("compose.yaml", "Dockerfile"):
        (tmp_path / name).write_text((ROOT / name).read_text())
    (tmp_path / "payne.env").write_text(block_with(PRODUCTION, "PAYNE_OIDC_ISSUER"))

    config = subprocess.check_output(
        ["docker-compose", "-f", "compose.yaml", "config"],
        cwd=tmp_path,
        env=os.environ | {"POSTGRES_PASSWORD": "secret"},
    )

    for service in ("web", "worker"):
        settings = yaml.safe_load(config)["services"][service]["environment"]
        assert settings["PAYNE_DATABASE_URL"] == "postgresql://payne:secret@database/payne"
        assert settings["PAYNE_OIDC_CLIENT_ID"]
