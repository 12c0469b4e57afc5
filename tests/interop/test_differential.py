"""The differential test, on a table that Spark writes and changes, and on one in a bucket."""

import os
import re
import subprocess
import sys
from pathlib import Path

from peers.services import BUCKET


def differential(*flags):
    path = os.pathsep.join([os.environ["PYTHONPATH"], str(Path(__file__).parents[1])])
    command = [sys.executable, "-m", "differential", "--max-rows=150000", *flags]
    run = subprocess.run(
        command, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True, check=False
    )
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


def test_a_large_table_of_sparks():
    report = differential("--spark", "--seed=4")
    assert "DELETE by Spark" in report
    assert "UPDATE by Spark" in report


def test_a_large_table_in_a_bucket_with_the_disk_cache_on_and_off(services, unique, tmp_path):
    properties = services.s3 | {"bergy.disk-cache.directory": tmp_path}
    flags = [f"--conf={key}={value}" for key, value in properties.items()]
    report = differential("--seed=2", f"--bucket=s3://{BUCKET}/{unique}", *flags)
    assert re.search(r"disk_cache .* [1-9]\d*$", report, re.M)
    assert list(tmp_path.rglob("*.blocks"))
