"""Run one task of `worker.py` in a separate process, and turn its failures into refusals."""

import pickle
import subprocess
import sys
from pathlib import Path
from typing import Any

from ice_core.data.reading import limits
from ice_core.data.reading.records import Content, InputFile


def run_in_child_process(task: str, data: Content, argument: object, infile: InputFile) -> dict[str, Any]:
    # -P keeps this folder off the path, where numbers.py would hide the standard library's module.
    command = [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))]
    request = pickle.dumps((task, (bytes(data), limits.shape_limits(infile), argument)))
    patience = 60 + 5 * len(data) / limits.MEGABYTE
    try:
        finished = subprocess.run(command, input=request, capture_output=True, timeout=patience, check=True)
    except subprocess.TimeoutExpired as error:
        raise infile.damaged(f"reading had not ended after {patience:.0f} seconds") from error
    except subprocess.CalledProcessError as error:
        raise infile.damaged("the reader gave up on it, or its cells span more than memory allows") from error
    answer = pickle.loads(finished.stdout)
    if "error" in answer:
        raise infile.damaged(answer["error"])
    rows, columns = answer["shape"]
    limits.check_shape(rows, columns, infile)
    return answer
