"""Sending a sweep's jobs through one of Hydra's launchers."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.core.utils import JobStatus
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf

from bnnexp.cli.compose import CONF
from bnnexp.cli.overrides import parse, suggestion
from bnnexp.cli.requests import Arguments, chosen
from bnnexp.errors import UserError

LAUNCHERS = ("basic", "joblib", "submitit_slurm")


@dataclass(frozen=True)
class _PickJob:
    """Hydra's task function: it picks the job by its number."""

    jobs: list[Callable[[], None]]

    def __call__(self, config: DictConfig) -> None:
        self.jobs[config.job]()


@dataclass(frozen=True)
class HydraLauncher:
    name: str
    overrides: tuple[str, ...]
    settings: dict[str, Any]  # the launcher's own, resolved

    def launch(self, jobs: list[Callable[[], None]], folder: Path, at_once: int) -> None:
        """Runs the jobs and waits for them; `at_once` bounds those that share this machine."""
        OmegaConf.register_new_resolver("jobs_folder", lambda: str(folder), replace=True)
        overrides = [
            *self.overrides,
            "hydra.sweep.dir=${jobs_folder:}",
            "hydra/hydra_logging=disabled",
            f"+job=range({len(jobs)})",
        ]
        if self.name == "joblib":
            overrides.append(f"hydra.launcher.n_jobs={at_once}")
        with initialize_config_dir(str(CONF), job_name="bnnexp", version_base="1.3"):
            hydra = GlobalHydra.instance().hydra
            assert hydra is not None
            for batch in hydra.multirun("config", _PickJob(jobs), overrides):
                assert all(job.status == JobStatus.COMPLETED for job in batch)


def _as_typed(value: Any) -> str:
    if isinstance(value, str | list | None):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def hydra_launcher(arguments: Arguments) -> HydraLauncher | None:
    """The launcher that the arguments choose, checked; None where this process runs the sweep itself."""
    texts = {
        name: value if name == "hydra/launcher" else _as_typed(value)
        for _, _, file, _ in chosen(arguments)
        for name, value in file.values.items()
    }
    texts = {
        name: text for name, text in (texts | arguments.texts).items() if name[:6] in ("hydra.", "hydra/")
    }
    name = str(texts.pop("hydra/launcher", "basic"))
    if name not in LAUNCHERS:
        raise UserError(f"unknown launcher {name!r}{suggestion(name, list(LAUNCHERS))}")
    for key in texts:
        if not key.startswith("hydra.launcher."):
            raise UserError(f"{key} has no effect: only hydra/launcher and hydra.launcher.* do. See --out.")
        if name == "basic":
            raise UserError(f"{key} needs a launcher: add hydra/launcher=joblib or submitit_slurm")
    if name == "basic":
        return None
    if not arguments.multirun:
        raise UserError(f"hydra/launcher={name} launches the jobs of a sweep: add --multirun")
    for key, text in texts.items():
        if parse(text) is None:
            raise UserError(f"cannot read {key}={text}; quote it twice, as in \"{key}='{text}'\"")
    overrides = [f"hydra/launcher={name}"]
    for key, text in texts.items():
        # Only additional_parameters is open to new keys.
        overrides.append(f"++{key}={text}" if ".additional_parameters" in key else f"{key}={text}")
    with initialize_config_dir(str(CONF), job_name="bnnexp", version_base="1.3"):
        hydra = GlobalHydra.instance().hydra
        assert hydra is not None
        if name not in hydra.config_loader.get_group_options("hydra/launcher"):
            raise UserError(f"hydra/launcher={name} needs the extra 'slurm': pip install '.[slurm]'")
        try:
            settings = compose("config", overrides, return_hydra_config=True).hydra.launcher
        except HydraException as error:
            raise UserError(str(error).splitlines()[0]) from None
    if "hydra.launcher.submitit_folder" in texts:
        raise UserError("hydra.launcher.submitit_folder is fixed: the jobs' logs go into the run folder")
    return HydraLauncher(name, tuple(overrides), dict(OmegaConf.to_container(settings)))  # type: ignore[arg-type]
