"""A stand-in for the Hugging Face Hub on loopback, with just enough routes to push and load models and datasets.

    with stand_in_hub(tmp_path) as hub:
        subprocess.run([...], env=hub.env)             # pushes "me/tagger"
        hub.run_without_package("...python code...")   # loads it where `import hf_psdc` fails
        hub.repos["models", "me/tagger"]               # {path: bytes}

Clients must be subprocesses, because the libraries read the Hub's address when they are imported.
"""

import base64
import hashlib
import json
import os
import re
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

USER = "me"
_API = re.compile(r"/api/(models|datasets)/([^/]+/[^/]+)(?:/([\w-]+)(?:/[^/]+(?:/(.*))?)?)?")
_FILE = re.compile(r"/(?:(datasets)/)?([^/]+/[^/]+)/resolve/[^/]+/(.+)")
# Without this, `load_dataset` also asks the dataset viewer, which lives on another host.
NO_DATASET_VIEWER = "import datasets; datasets.config.USE_PARQUET_EXPORT = False\n"


class Hub(ThreadingHTTPServer):
    def __init__(self, home: Path):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.home = home
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos: dict[tuple[str, str], dict[str, bytes]] = {}
        self.private: set[tuple[str, str]] = set()
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("HF_", "HUGGING", "TRANSFORMERS_"))}
        self.env = inherited | {
            "HF_ENDPOINT": self.url,
            "HF_HOME": str(home),
            "HF_TOKEN": "hf_stand_in",
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_UPDATE_DOWNLOAD_COUNTS": "0",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }

    def run_without_package(self, code: str) -> str:
        """Run Python code against this Hub in a process that cannot import hf_psdc. Returns what it prints."""
        prelude = "import sys; sys.modules['hf_psdc'] = None\n" + (NO_DATASET_VIEWER if "datasets" in code else "")
        command = [sys.executable, "-c", prelude + code]
        done = subprocess.run(command, env=self.env, cwd=self.home, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stderr
        return done.stdout


@contextmanager
def stand_in_hub(folder: Path) -> Iterator[Hub]:
    """Serve an empty Hub. Its clients keep their caches under `folder`."""
    home = folder / "hub-client"
    home.mkdir(parents=True, exist_ok=True)
    with Hub(home) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()


def _sha(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def _revision(files: dict[str, bytes]) -> str:
    return _sha(repr(sorted((path, _sha(content)) for path, content in files.items())).encode())


def _entries(files: dict[str, bytes]) -> list[dict]:
    folders = sorted({parent.as_posix() for path in files for parent in Path(path).parents} - {"."})
    return [{"type": "directory", "path": path, "oid": _sha(path.encode()), "size": 0} for path in folders] + [
        {"type": "file", "path": path, "oid": _sha(content), "size": len(content)} for path, content in files.items()
    ]


class _Handler(BaseHTTPRequestHandler):
    server: Hub

    def log_message(self, *_):
        pass

    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if path == "/api/repos/create":
            return self._create(json.loads(body))
        if path == "/api/validate-yaml":
            return self._send({})
        if path == "/api/whoami-v2":
            return self._send({"type": "user", "name": USER, "orgs": [], "auth": {"accessToken": {"role": "write"}}})
        match = _API.fullmatch(path) or _FILE.fullmatch(path)
        repo = (match[1] or "models", match[2]) if match else None
        if repo not in self.server.repos:
            return self._missing("RepoNotFound")
        if match.re is _FILE:
            return self._download(self.server.repos[repo], match[3])
        return self._api(repo, match[3], match[4] or "", body)

    do_HEAD = do_POST = do_GET

    def _create(self, request):
        repo = (f"{request.get('type') or 'model'}s", f"{request.get('organization') or USER}/{request['name']}")
        self.server.repos.setdefault(repo, {})
        if request.get("private") or request.get("visibility") == "private":
            self.server.private.add(repo)
        self._send({"url": self._address(repo)})

    def _api(self, repo, action, folder, body):
        files = self.server.repos[repo]
        if action == "preupload":
            offered = json.loads(body)["files"]
            return self._send({"files": [{**f, "uploadMode": "regular", "shouldIgnore": False} for f in offered]})
        if action == "commit":
            for change in map(json.loads, body.splitlines()):
                if change["key"] == "file":
                    files[change["value"]["path"]] = base64.b64decode(change["value"]["content"])
                elif change["key"] == "deletedFile":
                    del files[change["value"]["path"]]
            revision = _revision(files)
            return self._send({"commitUrl": f"{self._address(repo)}/commit/{revision}", "commitOid": revision})
        if action == "tree":
            inside = [e for e in _entries(files) if e["path"].startswith(f"{folder}/" if folder else "")]
            if parse_qs(urlsplit(self.path).query.lower()).get("recursive") != ["true"]:
                inside = [e for e in inside if e["path"].rpartition("/")[0] == folder]
            return self._send(inside) if inside or not folder else self._missing("EntryNotFound")
        if action == "paths-info":
            wanted = json.loads(body) if body.startswith(b"{") else parse_qs(body.decode())
            return self._send([entry for entry in _entries(files) if entry["path"] in wanted["paths"]])
        if action in (None, "revision"):
            return self._send({"id": repo[1], "sha": _revision(files), "siblings": [{"rfilename": p} for p in files]})
        return self._missing("EntryNotFound")

    def _download(self, files, path):
        headers = {"X-Repo-Commit": _revision(files)}
        if path not in files:
            return self._send({"error": "not found"}, 404, headers | {"X-Error-Code": "EntryNotFound"})
        return self._send(files[path], 200, headers | {"ETag": f'"{_sha(files[path])}"'})

    def _address(self, repo):
        return f"{self.server.url}/{'datasets/' if repo[0] == 'datasets' else ''}{repo[1]}"

    def _missing(self, code):
        self._send({"error": "not found"}, 404, {"X-Error-Code": code})

    def _send(self, content, status=200, headers=None):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)
