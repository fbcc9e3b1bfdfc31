import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from scarcefair.datasets import downloads


class Publisher(BaseHTTPRequestHandler):
    """Serves `server.pages`: bytes, or the misbehaviour `stall` or `trickle`. Otherwise 404."""

    def do_GET(self):
        self.server.requests.append(self.path)
        page = self.server.pages.get(self.path.partition("?")[0])
        if page == "stall":
            self.server.closing.wait()
            return
        self.send_response(404 if page is None else 200)
        self.end_headers()
        with suppress(OSError):
            while page == "trickle" and not self.server.closing.wait(0.01):
                self.wfile.write(b"x")
            self.wfile.write(page if isinstance(page, bytes) else b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """A publisher on the loopback interface, allowed as a source."""
    monkeypatch.setenv("SCARCEFAIR_SOURCE", "local,publisher")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(downloads, "_silent_until", {})
    with ThreadingHTTPServer(("127.0.0.1", 0), Publisher) as server:
        server.pages, server.requests, server.closing = {}, [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture
def drop_ins(tmp_path, monkeypatch):
    """The `datasets` folder of an empty working folder."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "datasets").mkdir()
    return tmp_path / "datasets"
