"""Driving the installed command as a user does."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

import psutil

TOY = Path(__file__).parents[1] / "toy"
BNNEXP = str(Path(sys.executable).with_name("bnnexp"))


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def tables_of(run):
    """The bytes of every table that has to be reproducible."""
    files = [*(run / "tables").iterdir(), run / "claims.csv"]
    tables = {file.name: file.read_bytes() for file in files if file.name != "timing.csv"}
    assert len(tables) > 1
    return tables


def manifest_of(run):
    return json.loads((run / "manifest.json").read_text())


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.path, self.links, self.ids, self.tags, self.text = path, [], set(), [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]
        self.ids |= {value for name, value in attributes if name == "id"}

    def handle_data(self, data):
        self.text += "" if self.lasttag == "style" else data

    def targets(self):
        """Every file linked; each link has to be relative, and to lead to a file and an anchor that exist."""
        found = set()
        for link in self.links:
            name, _, anchor = link.partition("#")
            target = self.path.parent / unquote(name) if name else self.path
            assert ":" not in link and not link.startswith("/") and target.is_file(), link
            assert not anchor or unquote(anchor) in Page(target).ids, link
            found.add(target)
        return found


class Shell:
    def __init__(self, folder):
        self.folder, self.out, self.gate = folder, folder / "outputs", folder / "gate"
        self.gate.mkdir()
        path = os.pathsep.join(filter(None, [str(TOY), os.environ.get("PYTHONPATH")]))
        self.environment = os.environ | {
            "PYTHONPATH": path,
            "TOY_GATE": str(self.gate),
            "OMP_NUM_THREADS": "7",
        }
        self.started = []

    def start(self, *arguments, prefix=(), **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        command = [*prefix, BNNEXP, *map(str, arguments)]
        process = subprocess.Popen(
            command,
            cwd=self.folder,
            env=self.environment,
            start_new_session=True,
            # As at a terminal: `make test &` in a script would hand down an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **options,
        )
        self.started.append(process)
        return process

    def finish(self, process, status=0):
        """(stdout, stderr). The pipes close only once every process that inherited them has ended."""
        out, err = process.communicate(timeout=500)
        assert process.returncode == status, err
        assert "Traceback" not in err
        return out, err

    def run(self, *arguments, status=0, **options):
        return self.finish(self.start(*arguments, **options), status)

    def draws(self, size="*"):
        """The toy's marks: one for each time that a draw has started."""
        return sorted(self.gate.glob(f"started-{size}-*"))

    def cached(self):
        return sorted((self.out / ".cache").glob("*.npz"))

    def close(self):
        for hold in self.gate.glob("hold-*"):
            hold.unlink()
        for process in self.started:
            if process.poll() is None:
                process.terminate()
                process.communicate(timeout=60)


def all_gone(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                return False
    return True
