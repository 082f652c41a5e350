"""Servers that a test may flush, fill, freeze, reconfigure or restart."""

import socket
import subprocess

import redis

from support.deployment import eventually


def unused_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class OwnRedis:
    def __init__(self, folder, *arguments, settings=""):
        self.port = unused_port()
        self.url, self._folder = f"redis://127.0.0.1:{self.port}", folder / f"redis{self.port}"
        self.client, self._arguments = redis.from_url(self.url), arguments
        self._folder.mkdir()
        (self._folder / "redis.conf").write_text(f"bind 127.0.0.1\nport {self.port}\n{settings}")

    def start(self):
        """It starts empty."""
        (self._folder / "dump.rdb").unlink(missing_ok=True)
        quick = (
            []
            if "--sentinel" in self._arguments
            else ["--save", "", "--repl-diskless-sync-delay", "0"]
        )
        command = ["redis-server", "redis.conf", *quick, *map(str, self._arguments)]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=self._folder)
        eventually(self._answers)

    def kill(self):
        self.client.close()
        self.process.kill()
        self.process.wait()

    def _answers(self):
        try:
            return self.client.ping()
        except redis.ConnectionError as error:
            return isinstance(error, redis.AuthenticationError)
