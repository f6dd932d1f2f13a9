"""A Hugging Face Hub on loopback, with just the routes that UAF uses."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN = "hf_dummy"


@dataclass
class Repo:
    private: bool = False
    settings: dict = field(default_factory=dict)
    commits: dict = field(default_factory=lambda: {"0" * 40: {}})
    gated: bool = False

    @property
    def head(self):
        return list(self.commits)[-1]

    @property
    def files(self):
        return self.commits[self.head]

    def commit(self, files):
        sha = hashlib.sha1(repr((len(self.commits), sorted(files.items()))).encode()).hexdigest()
        self.commits[sha] = files
        return sha


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.requests = {}, []
        self.faults = {}  # part of a path, to the status that it gets or to an Event that it waits for
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def add(self, name, files, kind="model", private=False):
        if not isinstance(files, dict):
            files = {p.relative_to(files).as_posix(): p.read_bytes() for p in files.rglob("*") if p.is_file()}
        return self.repos.setdefault((kind, name), Repo(private)).commit(files)


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, body, status=200, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def missing(self, code):
        self.reply({}, 404, X_Error_Code=code)

    def do_GET(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        authorised = self.headers.get("Authorization") == f"Bearer {TOKEN}"
        hub.requests.append((self.command, path, authorised))
        for fault in [fault for part, fault in hub.faults.items() if part in path]:
            if isinstance(fault, int):
                return self.reply({}, fault, Retry_After=300)
            fault.wait(60)
        if path == "/api/validate-yaml":
            licence = re.search(r"^license: (.*)", json.loads(body)["content"], re.MULTILINE)
            if licence and not re.fullmatch(r"other|mit|apache-2\.0|cc0-1\.0|cc-by[a-z-]*-4\.0", licence[1]):
                return self.reply({"errors": [{"message": '"license" must be one of [mit, other]'}]}, 400)
            return self.reply({})
        if path == "/api/whoami-v2":
            return self.reply({"name": "tests"})
        if path == "/api/repos/create":
            asked = json.loads(body)
            kind, name = asked.get("type") or "model", f"{asked['organization']}/{asked['name']}"
            if kind == "space" and name.startswith("free/") and asked.get("hardware") != "zero-a10g":
                return self.reply({}, 402)
            status = 409 if (kind, name) in hub.repos else 200
            private = bool(asked.get("private") or asked.get("visibility") == "private")
            hub.repos.setdefault((kind, name), Repo(private, asked))
            return self.reply({"url": f"{hub.url}/{'' if kind == 'model' else kind + 's/'}{name}"}, status)
        route = re.fullmatch(
            r"(?:/api)?(?:/(model|dataset|space)s)?/([^/]+/[^/]+)/?([^/]*)/?([^/]*)/?(.*)", path
        )
        repo = route and hub.repos.get((route[1] or "model", route[2]))
        if not repo or (repo.private and not authorised):
            return self.missing("RepoNotFound")
        _, name, action, revision, file = route.groups()
        sha = repo.head if revision in ("", "main") else revision
        if sha not in repo.commits:
            return self.missing("RevisionNotFound")
        files = repo.commits[sha]
        if action == "resolve":
            if repo.gated and not authorised:
                return self.reply({}, 401, X_Error_Code="GatedRepo")
            if file not in files:
                return self.missing("EntryNotFound")
            return self.reply(files[file], X_Repo_Commit=sha, ETag=hashlib.sha1(files[file]).hexdigest())
        if action == "tree":
            listed = [
                {"type": "file", "path": p, "size": len(b), "oid": hashlib.sha1(b).hexdigest()}
                for p, b in files.items()
            ]
            return self.reply(listed)
        if action == "preupload":
            modes = [
                {"path": each["path"], "uploadMode": "regular", "shouldIgnore": False}
                for each in json.loads(body)["files"]
            ]
            return self.reply({"files": modes})
        if action == "commit":
            files = dict(files)
            for line in map(json.loads, body.splitlines()):
                if line["key"] == "file":
                    files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
                elif line["key"] == "deletedFile":
                    del files[line["value"]["path"]]
            sha = repo.commit(files)
            return self.reply({"commitUrl": f"{hub.url}/{name}/commit/{sha}", "commitOid": sha})
        if action == "hardware":
            if name.startswith("free/"):
                return self.reply({}, 402)
            repo.settings["hardware"] = json.loads(body)["flavor"]
            return self.reply({"stage": "BUILDING"})
        siblings = [
            {"rfilename": p, "blobId": hashlib.sha1(b"blob %d\0%b" % (len(b), b)).hexdigest()}
            for p, b in files.items()
        ]
        self.reply(
            {"id": name, "sha": sha, "private": repo.private, "gated": repo.gated, "siblings": siblings}
        )

    do_HEAD = do_POST = do_GET
