"""Headless Firefox, kept off the network.

Debian has no geckodriver, so this speaks Marionette, the browser's own form of WebDriver.
"""
import json
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "fission.autostart": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "ui.prefersReducedMotion": 1,
}


class Firefox:
    def __init__(self, folder: Path, timeout: float):
        (folder / "user.js").write_text("".join(
            f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items()))
        self.process = subprocess.Popen(
            ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", folder],
            env=os.environ | {"HOME": str(folder)}, start_new_session=True,
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            address = ("127.0.0.1", self.await_port(folder / "MarionetteActivePort", timeout))
            with socket.create_connection(address, timeout) as connection:
                self.stream = connection.makefile("rwb")
            self.receive()
            self.send("NewSession", timeouts={"script": int(1000 * timeout)})
        except BaseException:
            self.kill()
            raise

    def await_port(self, file: Path, timeout: float) -> int:
        deadline = time.monotonic() + timeout
        while not (file.exists() and file.read_text()):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError("Firefox did not start")
            time.sleep(0.1)
        return int(file.read_text())

    def receive(self):
        length = b""
        while (byte := self.stream.read(1)) not in (b":", b""):
            length += byte
        return json.loads(self.stream.read(int(length)))

    def send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        if error:
            raise RuntimeError(f"{command}: {error['message']}")
        return result and result.get("value")

    def kill(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stream.close()
        self.kill()
