"""A program on a terminal of its own, typed at as a person would."""
import os
import pty
import re
import select
import signal
import time

from harness import TIMEOUT


class Terminal:
    def __init__(self, *command):
        self.unread = ""
        self.pid, self.descriptor = pty.fork()
        if self.pid == 0:
            try:
                for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP):
                    signal.signal(number, signal.SIG_DFL)
                os.execvpe(command[0], list(map(str, command)), os.environ | {"TERM": "dumb"})
            finally:
                os._exit(127)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.descriptor)
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)

    def type(self, keys):
        os.write(self.descriptor, keys.encode())

    def expect(self, pattern):
        """Waits for the pattern, and returns all that was shown up to its end."""
        deadline = time.monotonic() + TIMEOUT / 4
        while not (match := re.search(pattern, self.unread)):
            left = max(0, deadline - time.monotonic())
            assert select.select([self.descriptor], [], [], left)[0], (pattern, self.unread)
            self.unread += os.read(self.descriptor, 65536).decode(errors="replace")
        shown, self.unread = self.unread[:match.end()], self.unread[match.end():]
        return shown
