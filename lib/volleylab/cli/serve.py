"""``volleylab demo`` and ``volleylab lab``."""

import argparse
import os
import re
import warnings
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files import atomic
from ..params import Param
from ..resources import NOTEBOOKS

_PORTS = Param(None, "the port to listen on", int, low=1, high=65535)
_COURSE = "volleylab-notebooks"


def add(commands: Any) -> None:
    demo = _server_command(commands, "demo", run_demo, "serve the dashboards")
    demo.add_argument(
        "--host", help="serve other machines too, on this address (0.0.0.0 for all); viewers need a token"
    )
    demo.add_argument("--token", help="the token that viewers need (default with --host: a random one)")
    lab = _server_command(
        commands, "lab", run_lab, "copy the notebooks to a folder and open JupyterLab there"
    )
    lab.add_argument(
        "folder", nargs="?", type=Path, help=f"default: the course that you are in, or else {_COURSE}"
    )
    lab.add_argument("--copy-only", action="store_true", help="do not start JupyterLab")


def _server_command(commands: Any, name: str, run: Any, summary: str) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(name, help=summary, description=summary)
    parser.add_argument("--port", type=int, metavar="N", help=_PORTS.meaning)
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    parser.set_defaults(run=run)
    return parser


def run_demo(args: argparse.Namespace) -> None:
    port = _PORTS.check("--port", args.port)
    if args.token is not None and not re.fullmatch(r"[\w-]{8,}", args.token, re.ASCII):
        raise InputError(f"--token is {args.token!r}, but must be 8 or more letters, digits, - or _.")
    from ..server import serve

    serve(port, not args.no_browser, args.host, args.token)


def run_lab(args: argparse.Namespace) -> None:
    port = _PORTS.check("--port", args.port)
    folder = args.folder or course_folder(Path.cwd())
    copied = copy_notebooks(folder)
    print(f"The notebooks are in {folder.resolve()} ({len(copied)} new files).", flush=True)
    if not args.copy_only:
        import voila  # noqa: F401  It turns deprecation warnings on, so it must come before the filter below.
        from jupyterlab.labapp import LabApp

        options = ["--no-browser"] * args.no_browser + [f"--port={port}"] * bool(port)
        options += [
            f"--LabApp.default_url=/lab/tree/{first.name}" for first in sorted(NOTEBOOKS.glob("*.ipynb"))[:1]
        ]
        options += [
            "--LabApp.news_url=None",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        ]
        # Jupyter's parts warn of one another's deprecated settings as they start. No user can act on that.
        warnings.filterwarnings("ignore", category=DeprecationWarning)
        LabApp.launch_instance([str(folder), "--allow-root", *options])  # Root is usual in containers.


def course_folder(here: Path) -> Path:
    """The copy of the course that ``here`` lies in, known by its name or its notebooks; else a new one's place."""
    names = [notebook.name for notebook in NOTEBOOKS.glob("*.ipynb")]
    for folder in here, *here.parents:
        held = sum(os.path.exists(folder / name) for name in names)
        if folder.name == _COURSE or held > len(names) / 2:
            return folder
    return here / _COURSE


def copy_notebooks(folder: Path, source: Path = NOTEBOOKS) -> list[Path]:
    """Copy the files that ``folder`` lacks, and return them. A file that is there is never touched."""
    copied = []
    folder.mkdir(parents=True, exist_ok=True)
    for original in sorted(source.rglob("*")):
        target = folder / original.relative_to(source)
        generated = {".ipynb_checkpoints", "__pycache__"} & set(original.relative_to(source).parts)
        if original.is_file() and not generated and not os.path.lexists(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            with atomic(target) as file:
                file.write(original.read_bytes())
            copied.append(target)
    return copied
