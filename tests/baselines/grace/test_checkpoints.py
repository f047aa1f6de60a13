import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import ccsbench
from ccsbench.errors import DownloadError

pytest.importorskip("torch")

from ccsbench_baselines.grace.checkpoints import HUB_FILENAME, HUB_REPOSITORY, find_checkpoint


class FakeHubHandler(BaseHTTPRequestHandler):
    """Serves `content` as the Hugging Face Hub does, or responds with 403 if it is None."""

    content = None

    def do_HEAD(self):
        served = self.content and self.path == f"/{HUB_REPOSITORY}/resolve/main/{HUB_FILENAME}"
        self.send_response(200 if served else 403)
        headers = {"X-Repo-Commit": "a" * 40, "ETag": '"b"', "Content-Length": len(self.content or "")}
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.content or b"")

    def log_message(self, *_):
        pass


def test_find_checkpoint_downloads_or_raises(toy_folds, tmp_path, monkeypatch):
    from huggingface_hub import constants

    with HTTPServer(("127.0.0.1", 0), FakeHubHandler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        hub_constants = {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": template,
            "HF_HUB_CACHE": str(tmp_path),
        }
        for name, value in (
            hub_constants | {"HF_HUB_OFFLINE": False, "HF_HUB_DISABLE_IMPLICIT_TOKEN": True}
        ).items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        with pytest.raises(DownloadError, match="'checkpoint': FILE"):
            ccsbench.train("grace", toy_folds)
        monkeypatch.setattr(FakeHubHandler, "content", b"the checkpoint")
        assert find_checkpoint("published").read_bytes() == b"the checkpoint"
        server.shutdown()
