"""Stands in for a Schema Registry: the four calls that we make, over real HTTP."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


class StandInRegistry(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.outage = f"http://127.0.0.1:{self.server_port}", None  # a status to answer
        self.schemas, self.subjects = [], {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, method, path, body):
        if self.outage:
            return self.outage, {"message": "not now"}
        match unquote(path.partition("?")[0]).split("/")[1:]:
            case "schemas", "ids", number if 0 < int(number) <= len(self.schemas):
                return 200, self.schemas[int(number) - 1]
            case "subjects", subject, "versions":
                self.schemas += [body] * (body not in self.schemas)
                self.subjects.setdefault(subject, []).append(body)
                return 200, {"id": self.schemas.index(body) + 1}
            case "subjects", subject, "versions", version:
                return 200, self._version(subject, int(version))
            case "subjects", subject if body in self.subjects.get(subject, ()):
                return 200, self._version(subject, self.subjects[subject].index(body) + 1)
        return 404, {"error_code": 40403, "message": "Schema not found"}

    def _version(self, subject, version):
        found = self.subjects[subject][version - 1]
        return found | {"subject": subject, "version": version, "id": self.schemas.index(found) + 1}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, answer = self.server.answer(self.command, self.path, json.loads(sent or "null"))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass
