"""This version beside the one in the folder that `--baseline` names. Each runs in a process, and they take turns."""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
from measure import row, table

from scenes import CAMERA, cells, pose, room_depth

# Runs each line of its input, and answers with an empty one.
SERVER = """
import sys
import numpy as np
from voxlume.compute import *
globals().update(np.load(sys.argv[1]), backend=sys.argv[2])
for line in sys.stdin:
    eval(line)
    print(flush=True)
"""
WORK = {
    "gradient detection, 256³, radius 6": "detect_centres(volume, DetectSettings(radius=6), backend=backend)",
    "`align_depth`, 640×480": f"align_depth(*frames, {CAMERA}, backend=backend)",
}


def ask(server, code):
    print(code, file=server.stdin, flush=True)
    assert server.stdout.readline()


def run(bench):
    if not bench.baseline:
        return
    frames = [room_depth(camera) for camera in (pose((1, -2, 1.5), (0.02, -0.01, 0.03)), np.eye(4))]
    own_path = os.environ.get("PYTHONPATH", "")
    table("Beside the baseline, NumPy to NumPy", "work", "ms", "baseline, ms", "× faster")
    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        np.savez(Path(folder, "data.npz"), volume=cells((256,) * 3, (6, 6, 6))[0], frames=frames)
        command = [sys.executable, "-c", SERVER, "data.npz", bench.backend]
        start = partial(subprocess.Popen, command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=folder)
        paths = own_path, os.pathsep.join((str(Path(bench.baseline).resolve()), own_path))
        servers = [running.enter_context(start(env=os.environ | {"PYTHONPATH": path})) for path in paths]
        for work, code in WORK.items():
            ours, theirs = bench.ms_in_turns(*(partial(ask, server, code) for server in servers))
            row(work, ours, theirs, theirs / ours)
