"""Stand-ins for SLURM's commands."""

import os


def install(folder, **scripts):
    """Writes each shell script as a command of that name; returns a PATH that finds them first."""
    folder.mkdir(exist_ok=True)
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    return f"{folder}{os.pathsep}{os.environ['PATH']}"
