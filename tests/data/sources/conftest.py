import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ccsbench.utils import http


@pytest.fixture
def start_server(monkeypatch):
    """Return a function that starts a loopback server and returns its URL.

    Its argument maps `(path, body)` to `(status, content[, headers])`.
    """
    servers = []
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(http, "RETRY_POLICY", http.RETRY_POLICY.new(backoff_factor=0))

    def start(respond):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
                status, content, *headers = respond(self.path, body)
                self.send_response(status)
                for header in ({"Content-Length": len(content)} | dict(*headers)).items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(content)

            do_POST = do_GET

            def log_message(self, *arguments):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.handle_error = lambda *arguments: None  # a client that timed out has disconnected
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return f"http://127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
