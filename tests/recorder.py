"""A stand-in for a recorder: it serves the snapshots that a test gives it."""
import os
import socketserver
import threading
import uuid

from profiles import Profile, sealed


class Recorder(socketserver.UnixStreamServer):
    """Saves tare.data as a live file. `snapshot(n)` gives the Profile for the nth request."""

    def __init__(self, snapshot, pid=None):
        self.name = f"tare/{os.geteuid()}/{pid or uuid.uuid4().hex}"
        self.snapshot, self.requests = snapshot, []
        super().__init__(f"\0{self.name}", Handler)
        Profile(live=self.name, complete=0).save()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        request = self.rfile.readline().decode().strip()
        self.server.requests.append(request)
        if request == "snapshot":
            profile = self.server.snapshot(self.server.requests.count(request))
            profile.run["complete"] = 0
            self.wfile.write(sealed(profile.body()))
        else:
            self.wfile.write(b"on\n")
