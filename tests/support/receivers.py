"""An HTTP and an SMTP receiver on loopback."""

import email
import email.policy
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.support.postgres import free_port


class Webhook:
    """Keeps what it accepts. `on_request` runs first, and `status` is then the answer."""

    def __init__(self):
        self.received = []
        self.status = 200
        self.on_request = lambda: None
        webhook = self

        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                sent = self.rfile.read(int(self.headers.get("Content-Length") or 0))
                webhook.on_request()
                if (status := webhook.status) == 200:
                    webhook.received.append({"path": self.path, **json.loads(sent or "{}")})
                self.send_response(status)
                self.send_header("Content-Length", "0")
                self.end_headers()

            do_GET = do_POST = respond  # noqa: N815

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None
        self.address = f"127.0.0.1:{self._server.server_port}"
        self.url = f"json://{self.address}/all"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def titles(self, path="/all"):
        return [each["title"] for each in self.received if each["path"] == path]

    def ids(self, headline):
        found = (each for each in self.received if each.get("title", "").startswith(headline))
        return [re.search(r"Notice (\S+),", each["message"])[1] for each in found]


class Mailbox:
    def __init__(self):
        self.received = []
        port = free_port()
        self._controller = Controller(self, hostname="127.0.0.1", port=port)
        self.url = f"mailto://127.0.0.1:{port}?from=payne@example.com"

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.received.append((envelope.rcpt_tos, message))
        return "250 OK"

    def recipients(self, headline):
        return sorted(
            to for tos, mail in self.received if mail["Subject"].startswith(headline) for to in tos
        )
