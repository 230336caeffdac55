"""Enough of the Hub's HTTP interface for the real client to push a model and fetch it again."""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN, COMMIT = "hf_stand_in", "c" * 40


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, content, status=200, **headers):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), "X-Repo-Commit": COMMIT, **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def do_POST(self):
        body, hub = self.rfile.read(int(self.headers["Content-Length"])), self.server
        if self.path == "/api/validate-yaml":
            return self.reply({})
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.reply({"error": "Invalid token"}, 401)
        if self.path == "/api/repos/create":
            request = json.loads(body)
            hub.created.append(request)
            repo = f"{request.get('organization') or 'me'}/{request['name']}"
            hub.repos.setdefault(repo, {})
            return self.reply({"url": f"{hub.url}/{repo}"})
        repo, action = re.match(r"/api/models/(.+?/.+?)/(\w+)/main", self.path).groups()
        if action == "preupload":
            files = json.loads(body)["files"]
            return self.reply(
                {"files": [{"path": f["path"], "uploadMode": "regular", "shouldIgnore": False} for f in files]}
            )
        for line in map(json.loads, body.splitlines()):
            if line["key"] == "file":
                hub.repos[repo][line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            elif line["key"] == "deletedFile":
                del hub.repos[repo][line["value"]["path"]]
        return self.reply({"commitUrl": f"{hub.url}/{repo}/commit/{COMMIT}", "commitOid": COMMIT})

    def do_GET(self):
        path, repos = self.path.partition("?")[0], self.server.repos
        if path.rpartition("/")[2] in self.server.failing:
            return self.reply({}, 418)  # an error that the client does not wait to retry
        if path.endswith("/auth-check/write"):
            return self.reply({}, 403 if "/readonly/" in path else 200)
        if (match := re.fullmatch(r"/(.+?/.+?)/resolve/\w+/(.+)", path)) and match[2] in repos.get(match[1], {}):
            content = repos[match[1]][match[2]]
            return self.reply(content, ETag=f'"{hashlib.sha1(content).hexdigest()}"')
        if (match := re.fullmatch(r"/api/models/([^/]+/[^/]+)(?:/(tree|revision)/\w+)?", path)) and match[1] in repos:
            files = repos[match[1]]
            if match[2] == "tree":
                return self.reply(
                    [
                        {"type": "file", "path": n, "size": len(c), "oid": hashlib.sha1(c).hexdigest()}
                        for n, c in files.items()
                    ]
                )
            return self.reply({"id": match[1], "sha": COMMIT, "siblings": [{"rfilename": name} for name in files]})
        return self.reply({}, 404, **{"X-Error-Code": "EntryNotFound"})

    do_HEAD = do_GET


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hub:
        hub.url, hub.repos, hub.created = f"http://127.0.0.1:{hub.server_port}", {}, []
        hub.failing = set()  # the names of files that cannot be fetched
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()
