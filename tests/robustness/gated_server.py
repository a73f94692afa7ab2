"""`likewise serve` with gates in its work, so that a signal arrives at a known point on any machine."""

import os
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from tests.client import wait_for
from tests.servers import serving


@dataclass(frozen=True)
class Gate:
    path: Path

    def close(self):
        self.path.touch()

    def open(self):
        self.path.unlink()

    def wait_until_reached(self):
        wait_for(self.path.read_text)

    def go_through(self, meanwhile=lambda: None):
        if self.path.exists():
            self.path.write_text("reached")
        while self.path.exists():
            meanwhile()
            time.sleep(0.02)


def gated_command(folder):
    """And its gates: one before an upload's commit, one inside an adaptation. GATES must name `folder`."""
    script = folder / "gated-likewise"
    script.write_text(
        f"#!{sys.executable}\n"
        "if __name__ == '__main__':\n"
        f"    import sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r})\n"
        "    from tests.robustness.gated_server import main; main()\n"
    )
    script.chmod(0o755)
    return script, *_gates(folder)


@contextmanager
def serving_with_gates(data):
    script, *gates = gated_command(data.parent)
    with serving("--data", data, command=script, GATES=str(data.parent)) as api:
        api.upload_gate, api.learning_gate = gates
        try:
            yield api
        finally:
            for gate in gates:
                gate.path.unlink(missing_ok=True)


def _gates(folder):
    return Gate(folder / "upload.gate"), Gate(folder / "learning.gate")


def main():
    from likewise.app.cli import main
    from likewise.app.ingest import uploads
    from likewise.app.lenses import adaptation
    from likewise.storage.records import jobs

    upload_gate, learning_gate = _gates(Path(os.environ["GATES"]))
    learn, schedule_builds = adaptation.learn, uploads.schedule_builds

    def gated_learn(learner, *arguments, progress):
        if learner != adaptation.NO_LEARNING:
            learning_gate.go_through(lambda: progress(0))
        return learn(learner, *arguments, progress=progress)

    def gated_schedule_builds(*arguments):
        upload_gate.go_through()
        schedule_builds(*arguments)

    adaptation.learn, uploads.schedule_builds = gated_learn, gated_schedule_builds
    jobs.LEASE = timedelta(seconds=1)  # spares the next start the wait
    main.main()
