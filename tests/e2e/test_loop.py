import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.e2e.loop import run_the_loop
from tests.pictures import write_pictures
from tests.servers import clean_environment, serving

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_readme_loop_works_as_written(tmp_path):
    [script] = [
        block
        for block in re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
        if "curl" in block
    ]
    write_pictures(tmp_path, {"a.jpg": 1, "b.jpg": 2, "c.jpg": 3, "d.jpg": 4})
    with serving("--data", tmp_path / "library") as api:
        command = ["bash", "-ec", script.replace("http://127.0.0.1:8000", api.url)]
        environment = clean_environment(no_proxy="*")
        output = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120
        ).stdout
    assert '"detail"' not in output
    last_search = output[output.rindex('{"lens"') :]
    assert '"metric_version":1' in last_search
    assert re.findall(r'"id":(\d+)', last_search)[:2] == ["1", "3"]


def test_the_loop_on_postgresql_and_s3_keeps_nothing_on_disk(demo_folder, tmp_path, cluster):
    run_the_loop(demo_folder, tmp_path / "library", **cluster.new_library())
    assert not (tmp_path / "library").exists()
