"""How the benchmarks time a job. Run them on an otherwise idle machine."""

import os
import subprocess
import sys
import tempfile
import time

COMMAND = [sys.executable, "-m", "dwellcast"]


def whole_process(label, *line, stdout=subprocess.DEVNULL):
    """With nothing compiled. Prints the time and peak memory unless the label is None, and returns the seconds."""
    with tempfile.TemporaryDirectory() as cache:
        start, cold = time.perf_counter(), os.environ | {"JAX_COMPILATION_CACHE_DIR": cache}
        with subprocess.Popen(list(map(str, line)), env=cold, stdout=stdout, stderr=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    if status:
        sys.exit(f"failed: {' '.join(map(str, line))}")
    if label is not None:
        print(f"{label:44}{seconds:6.1f} s, {cpu:6.1f} s of CPU, {usage.ru_maxrss * 1024 / 1e9:.2f} GB", flush=True)
    return seconds


def in_python(label, verb, *sources, **options):
    """The same for a function and its table or page."""
    import dwellcast

    start, cpu = time.perf_counter(), time.process_time()
    result = getattr(dwellcast, verb)(*sources, **options)
    result.to_html() if verb == "run" else result.to_polars()
    seconds = time.perf_counter() - start
    if label is not None:
        print(f"{label:44}{seconds:6.1f} s, {time.process_time() - cpu:6.1f} s of CPU", flush=True)
    return seconds


def simulated(path, *options):
    """Written by another process, since a child starts with the peak memory of its parent."""
    whole_process(None, *COMMAND, "simulate", "--seed", 11, *options, "--out", path)
    return path
