"""A loopback server with the part of the Hugging Face Hub's API that forxa uses, for data sets or for models."""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

from huggingface_hub import constants

COMMIT = "0123456789abcdef" * 2 + "01234567"
API_PATH = re.compile(r"/api/datasets/([^/]+/[^/]+)(?:/(revision|tree|paths-info)/([^/]+)/?(.*))?")
FILE_PATH = re.compile(r"/datasets/([^/]+/[^/]+)/resolve/([^/]+)/(.+)")
MODEL_PATH = re.compile(r"(?:/api/models)?/([^/]+/[^/]+?)(?:\.git)?(?:/([a-z]+)/([^/]+)/?(.*))?")


class HubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        self.server.requests.append((url.path, self.headers.get("Authorization")))
        if match := FILE_PATH.fullmatch(unquote(url.path)):
            self.send_file(match[1], match[3])
            return
        match = API_PATH.fullmatch(unquote(url.path))
        repository, endpoint, revision, directory = match.groups() if match else [None] * 4
        if repository not in self.server.repositories:
            self.send_body(404, b"", {"X-Error-Code": "RepoNotFound"})
        elif revision not in (None, "main", COMMIT):
            self.send_body(404, b"", {"X-Error-Code": "RevisionNotFound"})
        elif endpoint in (None, "revision"):
            self.send_json({"id": repository, "sha": COMMIT})
        elif endpoint == "paths-info":
            body = unquote(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_json(
                [entry for entry in self.list_entries(repository) if f"paths={entry['path']}&" in body + "&"]
            )
        else:
            self.send_tree(repository, PurePosixPath(directory), "recursive=true" in url.query.lower())

    do_POST = do_GET

    def list_entries(self, repository):
        files = self.server.repositories[repository]
        directories = {str(parent) for path in files for parent in PurePosixPath(path).parents[:-1]}
        return [{"type": "directory", "path": path, "oid": COMMIT} for path in sorted(directories)] + [
            {"type": "file", "path": path, "oid": COMMIT, "size": len(content)} for path, content in files.items()
        ]

    def send_tree(self, repository, directory, is_recursive):
        depth = None if is_recursive else 1
        entries = self.list_entries(repository)
        if entries := [entry for entry in entries if directory in PurePosixPath(entry["path"]).parents[:depth]]:
            self.send_json(entries)
        else:
            self.send_body(404, b"", {"X-Error-Code": "EntryNotFound"})

    def send_file(self, repository, path):
        if self.server.redirect_url:
            self.send_body(302, b"", {"Location": self.server.redirect_url + self.path})
            return
        content = self.server.repositories[repository][path]
        if self.server.file_status != 206:
            self.send_body(self.server.file_status, b"", {})
            return
        start, end = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "bytes=0-")).groups()
        body = content[int(start) : int(end or len(content)) + 1]
        self.server.sent_bytes[path] = self.server.sent_bytes.get(path, 0) + len(body)
        self.send_body(206, body, {})

    def send_json(self, value):
        self.send_body(200, json.dumps(value).encode(), {"Content-Type": "application/json"})

    def send_body(self, status, body, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class ModelHubHandler(HubHandler):
    """Model repositories, whose files are uploaded inline or, if they are weights, through LFS."""

    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        self.server.requests.append((path, self.headers.get("Authorization")))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if path == "/api/repos/create":
            self.create_repository(json.loads(body))
        elif path == "/api/validate-yaml":
            errors = self.server.metadata_errors
            self.send_body(400 if errors else 200, json.dumps({"errors": errors}).encode(), {})
        elif path.startswith("/lfs/"):
            self.server.lfs_objects[hashlib.sha256(body).hexdigest()] = body
            self.send_json({})
        elif (match := MODEL_PATH.fullmatch(path)) and self.is_visible(match[1]):
            self.handle_repository_request(*match.groups(), body)
        else:
            self.send_body(404, b"", {"X-Error-Code": "RepoNotFound"})

    do_POST = do_PUT = do_HEAD = do_GET

    def is_visible(self, repository):
        is_authorized = repository not in self.server.private_repositories or "Authorization" in self.headers
        return repository in self.server.repositories and is_authorized

    def create_repository(self, request):
        repository = f"{request['organization']}/{request['name']}"
        exists = repository in self.server.repositories
        if not exists:
            self.server.repositories[repository] = {".gitattributes": b""}
            if request.get("private") or request.get("visibility") == "private":
                self.server.private_repositories.add(repository)
        self.send_body(409 if exists else 200, json.dumps({"url": f"{self.server.url}/{repository}"}).encode(), {})

    def handle_repository_request(self, repository, endpoint, revision, filename, body):
        files = self.server.repositories[repository]
        commit = hashlib.sha1(repr(sorted(files.items())).encode()).hexdigest()
        if endpoint == "info":
            objects = json.loads(body)["objects"]
            actions = {"upload": {"href": f"{self.server.url}/lfs/"}}
            self.send_json({"objects": [lfs_object | {"actions": actions} for lfs_object in objects]})
        elif revision not in (None, "main", commit):
            self.send_body(404, b"", {"X-Error-Code": "RevisionNotFound"})
        elif endpoint == "preupload":
            paths = [file["path"] for file in json.loads(body)["files"]]
            modes = {path: "lfs" if path.endswith(".safetensors") else "regular" for path in paths}
            self.send_json(
                {"files": [{"path": path, "uploadMode": modes[path], "shouldIgnore": False} for path in paths]}
            )
        elif endpoint == "commit":
            self.apply_commit(files, map(json.loads, body.splitlines()))
            self.send_json({"commitUrl": f"{self.server.url}/{repository}/commit/{commit}", "commitOid": commit})
        elif endpoint == "tree":
            self.send_json(self.list_entries(repository))
        elif endpoint != "resolve":
            is_private, siblings = (
                repository in self.server.private_repositories,
                [{"rfilename": name} for name in files],
            )
            self.send_json({"id": repository, "sha": commit, "private": is_private, "siblings": siblings})
        elif filename in files:
            self.send_body(
                200, files[filename], {"X-Repo-Commit": commit, "ETag": hashlib.sha1(files[filename]).hexdigest()}
            )
        else:
            self.send_body(404, b"", {"X-Error-Code": "EntryNotFound"})

    def apply_commit(self, files, operations):
        for operation in operations:
            key, value = operation["key"], operation["value"]
            if key == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif key == "lfsFile":
                files[value["path"]] = self.server.lfs_objects[value["oid"]]
            elif key == "deletedFile":
                del files[value["path"]]


@contextmanager
def serve_hub(repositories, redirect_url="", handler=HubHandler):
    """Serve {"OWNER/NAME": {path: bytes}} at `url`. With `redirect_url`, file requests go there, as to a CDN."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.repositories, server.redirect_url, server.file_status = repositories, redirect_url, 206
        server.requests, server.sent_bytes = [], {}
        server.private_repositories, server.lfs_objects, server.metadata_errors = set(), {}, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def configure_hub_client(monkeypatch, server):
    """Point huggingface_hub at `server`."""
    monkeypatch.setenv("HF_TOKEN", "hf_test")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", server.url + "/{repo_id}/resolve/{revision}/{filename}"
    )
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", constants.DEFAULT_ETAG_TIMEOUT)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)


@contextmanager
def serve_model_hub(monkeypatch, home_directory):
    """Yield an empty server of models. The client keeps its cache, and looks for a token, in `home_directory`."""
    with serve_hub({}, handler=ModelHubHandler) as server:
        configure_hub_client(monkeypatch, server)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(home_directory / "hub"))
        monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(home_directory / "token"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        yield server
