"""Other tools, each installed on first use into an environment of its own under mien's cache."""

import sys
import venv
from pathlib import Path

from benchmarks.bench import Cost, measure
from benchmarks.inputs import FOLDER

REQUIREMENTS = {
    # fer imports pkg_resources, which later setuptools lacks.
    "fer": ("fer", "tensorflow", "setuptools<80"),
    "nkululeko": ("nkululeko",),
    "torch": ("torch", "transformers", "av"),
}


def python(environment: str) -> Path:
    folder = FOLDER / "environments" / environment
    interpreter = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not (folder / "installed.txt").exists():
        print(f"Installing {environment} into {folder}", file=sys.stderr)
        venv.create(folder, clear=True)
        pip = (sys.executable, "-m", "pip", "--python", interpreter)
        measure(*pip, "install", "--quiet", *REQUIREMENTS[environment])
        (folder / "installed.txt").write_text(measure(*pip, "freeze").printed)
    return interpreter


def run_peer(environment: str, script: str, *arguments: object) -> Cost:
    return measure(python(environment), Path(__file__).with_name(script), *arguments)
