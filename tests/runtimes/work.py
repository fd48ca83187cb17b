"""Answers each number that it reads. Under PyPy, compiled code calls the runtime's helpers."""
import json
import sys

for line in iter(sys.stdin.readline, ""):
    print(len(json.dumps([{str(i): i} for i in range(int(line))])), flush=True)
