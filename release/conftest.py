from tests.conftest import _no_outside_settings, cli, hub, postgres_server, webhook

__all__ = ["_no_outside_settings", "cli", "hub", "postgres_server", "webhook"]
