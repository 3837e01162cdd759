"""What the tests share."""

import json
import os
import shutil
import subprocess
import time
from contextlib import redirect_stderr, redirect_stdout
from io import BytesIO, StringIO, TextIOWrapper
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

from judder.recordings.writing import write_recording
from judder.simulation import Rotor, throttle_steps
from judder_services.cli.app import run
from judder_services.processes import JUDDER

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("TEST_RECORDINGS", ROOT.parent / "shared" / "data"))
needs_recordings = pytest.mark.skipif(not DATA.is_dir(), reason="no public recordings; set TEST_RECORDINGS to them")
START_NS = 1_800_000_000 * 10**9


def program(name):
    if path := shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin", "/opt/judder-servers/bin"])):
        return path
    return missing(name)


def missing(name):
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is missing; run scripts/install-servers")


def judder(*arguments, env=None, expect=0):
    """Run a command in this process, which saves importing torch again. Only `serve` needs a process of its own."""
    if arguments[0] == "serve":
        return judder_process(*arguments, env=env, expect=expect)
    words = list(map(str, arguments))
    stdout = TextIOWrapper(BytesIO(), "utf-8", "backslashreplace", write_through=True)
    stderr = StringIO()
    with (
        patch.dict(os.environ, env or {}),
        redirect_stdout(stdout),
        redirect_stderr(stderr),
        pytest.raises(SystemExit) as ended,
    ):
        run(words)
    done = subprocess.CompletedProcess(words, ended.value.code, stdout.buffer.getvalue().decode(), stderr.getvalue())
    assert done.returncode in np.atleast_1d(expect), done.stderr
    return done


def judder_process(*arguments, env=None, expect=0):
    """Run a command as a user would."""
    done = subprocess.run([*JUDDER, *map(str, arguments)], capture_output=True, text=True, env=env, timeout=400)
    assert done.returncode in np.atleast_1d(expect), done.stderr
    return done


def refusal(*arguments, env=None, expect=2):
    """The one line with which a command gives up."""
    (line,) = judder(*arguments, env=env, expect=expect).stderr.splitlines()
    return line


def scored(bundle, path, lines="jsonl"):
    output = judder("score", "--model", bundle, "--format", lines, path, expect=(0, 1, 4)).stdout
    return [json.loads(line) for line in output.splitlines()]


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)
    return value


def flight(seconds, *, seed=0, unit=0, damage=None, sensor="simulated", throttle=None, rate_hz=800.0):
    rotor = Rotor(unit, seed=seed, sensor=sensor, start_ns=START_NS, rate_hz=rate_hz)
    rotor.damage = damage
    return rotor.run(seconds, throttle_steps(seconds, seed=seed, rate_hz=rate_hz) if throttle is None else throttle)


def write_parquet(path, *frames):
    write_recording(path, frames)
    return path


def alike(numbers, expected):
    """Within 0.1%, and None in the same places."""
    return np.allclose(np.array(numbers, float), np.array(expected, float), rtol=1e-3, atol=0, equal_nan=True)
