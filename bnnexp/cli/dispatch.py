"""From the arguments to a command. Heavy libraries are imported only once the arguments are good."""

import argparse
import sys
from pathlib import Path
from typing import NoReturn

from bnnexp import __version__
from bnnexp.cli import fitting, user_config
from bnnexp.cli import help as help_text
from bnnexp.cli.compared import compared
from bnnexp.cli.launcher import hydra_launcher
from bnnexp.cli.overrides import split
from bnnexp.cli.requests import Arguments, chosen, requests, stored_request
from bnnexp.errors import UserError
from bnnexp.paths import typed_path
from bnnexp.runner.files import out_of_space
from bnnexp.runner.folder import RunFolder


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}; see bnnexp --help")


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--help", "-h", action="store_true")
    parser.add_argument("--version", action="store_true")
    parser.add_argument("--multirun", "-m", action="store_true")
    parser.add_argument("--out", type=typed_path, default=Path("outputs"))
    parser.add_argument("--to", type=typed_path)
    parser.add_argument("--style")
    parser.add_argument("--width", type=float)
    parser.add_argument("--no-stamp", action="store_true")
    parser.add_argument("--config", type=typed_path, action="append", default=[])
    parser.add_argument("--config-dir", "-cd", "--config-path", "-cp", type=typed_path)
    parser.add_argument("--config-name", "-cn")
    return parser.parse_intermixed_args(argv)


def _config_file(options: argparse.Namespace) -> Path | None:
    if len(options.config) > 1:
        raise UserError("give --config once; a file can name another in its 'defaults:' list")
    return next(iter(options.config), None)


def _arguments(options: argparse.Namespace) -> Arguments:
    folder, name = options.config_dir, options.config_name
    path = typed = _config_file(options)
    if folder and not folder.is_dir():
        raise UserError(f"--config-dir {folder} is not a folder")
    if path and name:
        raise UserError("give --config FILE or --config-name NAME, not both")
    if not path and (folder or name):
        path = user_config.find(folder or Path(), name or "config")
        if name and not path:
            raise UserError(f"there is no {name}.yaml or {name}.yml in {folder or Path.cwd()}")
    flags = ["--multirun"] if options.multirun else []
    for flag, value in (("--config", typed), ("--config-dir", folder), ("--config-name", name)):
        flags += [flag, str(value)] if value else []
    file = user_config.read(path) if path else user_config.UserConfig()
    return Arguments(split(options.words), options.multirun, file, folder, tuple(flags))


def _report(options: argparse.Namespace) -> int:
    folders = [RunFolder(typed_path(word)) for word in options.words[1:]]
    if not folders or any("=" in word and not typed_path(word).exists() for word in options.words):
        raise UserError(
            "bnnexp report takes run folders and no keys, as in: bnnexp report outputs/hmc_kl/latest"
        )
    runs = [(stored_request(folder.read_manifest()), folder) for folder in folders]
    if len(runs) > 1 and not options.to:
        raise UserError("to compare several runs, add --to DIR for their figures and tables")
    request = compared(runs)
    from bnnexp.commands.report import report
    from bnnexp.report.printing import Printing, read_style

    style = {} if options.style is None else read_style(options.style)
    return report(request, runs, Printing(style, options.width, not options.no_stamp), options.to)


def _model_command(options: argparse.Namespace) -> int:
    command, *words = options.words
    if options.help:
        print(fitting.help_of(command))
        return 0
    if vars(options) != vars(_parse([])) | {
        name: getattr(options, name) for name in ("words", "to", "config")
    }:
        raise UserError(
            f"the only flags of bnnexp {command} are --to and --config; see bnnexp {command} --help"
        )
    path = _config_file(options)
    file = user_config.read(path) if path else user_config.UserConfig()
    return (fitting.fit if command == "fit" else fitting.predict)(words, file, options.to)


def _command(options: argparse.Namespace, bare: bool) -> int:
    if options.version:
        print(f"bnnexp {__version__}")
        return 0
    if options.words and options.words[0] in fitting.COMMANDS:
        return _model_command(options)
    if options.words[:1] == ["report"]:
        if not options.help:
            return _report(options)
        options.words = []
    elif options.to:
        raise UserError("--to is for bnnexp report, fit and predict; a run's folder goes under --out")
    elif options.style is not None or options.width is not None or options.no_stamp:
        raise UserError("--style, --width and --no-stamp are for bnnexp report, which redraws a finished run")
    arguments = _arguments(options)
    if options.help:
        named = [help_text.experiment_help(e) for _, e, _, by_all in chosen(arguments) if not by_all]
        print(*named or [help_text.USAGE + "\n" + help_text.listing(), help_text.common_keys()], sep="\n\n")
        return 0
    if bare:
        print(help_text.listing())
        return 0
    asked = requests(arguments)
    if not asked:
        raise UserError("no experiment is named: add experiment=NAME; run bnnexp alone to list them")
    launcher = hydra_launcher(arguments)
    for request in asked:
        for note in request.notes:
            print(f"{request.experiment.name}: {note}", file=sys.stderr)
    from bnnexp.commands.run import run

    return run(asked, options.out, launcher)


def dispatch(argv: list[str]) -> int:
    options = _parse(argv)
    try:
        return _command(options, bare=not argv)
    except OSError as error:
        is_run = not options.words or options.words[0] not in ("report", *fitting.COMMANDS)
        flag, place = ("--out", options.out) if is_run else ("--to", options.to)
        # Standard output has no name, and a temporary folder lies elsewhere.
        named = out_of_space(error) and error.filename and place
        if named and Path(error.filename).resolve().is_relative_to(place.resolve()):
            error.add_note(f"choose another {flag}")
        raise
