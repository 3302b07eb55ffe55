import subprocess
import sys
from pathlib import Path


def benchmarks(*arguments):
    command = [sys.executable, "-m", "benchmarks", *arguments]
    return subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)


def test_a_case_without_its_data_says_so(tmp_path):
    done = benchmarks(tmp_path, "video")
    assert (done.returncode, done.stderr) == (1, "")
    assert f"| video | not measured: {tmp_path} has no ravdess" in done.stdout
