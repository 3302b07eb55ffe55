import re
import shutil
from pathlib import Path

from mien.models.assets import asset


def test_the_examples_run(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    shutil.copyfile(asset("demo-speech"), "talk.mp4")
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["result"].duration == 3
    assert (tmp_path / "talk-results" / "report.html").exists()
