"""A server on the loopback interface that answers requests for files as the Hugging Face Hub does."""

import hashlib
import re
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from huggingface_hub import constants, file_download, utils

COMMIT = "c0" * 20
REVISIONS = {"main", "v1", "refs/pr/3", "a/b", COMMIT}
LOOPBACK = "127.0.0.1"


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        match = re.fullmatch(r"/((?:datasets/|spaces/)?[^/]+/[^/]+)/resolve/([^/]+)/(.+)", urlsplit(self.path).path)
        if match is None:
            return self.answer(404)
        repository, revision, name = map(unquote, match.groups())
        if self.command == "HEAD":
            self.server.requests.append((repository, name, revision))
        if repository == "org/gated":
            return self.refuse(401, "GatedRepo")
        if not repository.endswith("org/repo"):
            return self.refuse(401, "RepoNotFound")
        if revision not in REVISIONS:
            return self.refuse(404, "RevisionNotFound")
        if not (self.server.remote / name).is_file():
            return self.refuse(404, "EntryNotFound", {"X-Repo-Commit": COMMIT})
        contents = (self.server.remote / name).read_bytes()
        self.answer(200, {"X-Repo-Commit": COMMIT, "ETag": f'"{hashlib.sha256(contents).hexdigest()}"'}, contents)

    do_GET = do_HEAD

    def refuse(self, status, code, headers=()):
        self.answer(status, {"X-Error-Code": code, **dict(headers)} if self.server.explains else {})

    def answer(self, status, headers=(), body=b""):
        self.send_response(status)
        for key, value in {**dict(headers), "Content-Length": str(len(body))}.items():
            self.send_header(key, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def go_offline(monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    forget_sessions()


def forget_sessions():
    """Before 1.0, the client reads its settings when it makes a session."""
    if hasattr(utils, "reset_sessions"):
        utils.reset_sessions()


@contextmanager
def serving(remote, cache, monkeypatch):
    """Serve the folder `remote` as the repository `org/repo`, and point the client at it and nothing else."""
    look_up = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        assert host == LOOPBACK
        return look_up(host, *arguments, **options)

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        server.remote, server.requests, server.explains = remote, [], True
        endpoint = f"http://{LOOPBACK}:{server.server_port}"
        settings = {
            "ENDPOINT": endpoint,
            "HUGGINGFACE_CO_URL_TEMPLATE": endpoint + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(cache),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
            monkeypatch.setattr(file_download, name, value, raising=False)  # Older versions import them by name.
        monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
        monkeypatch.setenv("no_proxy", LOOPBACK)
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            forget_sessions()
            server.shutdown()
            thread.join()
