"""``volleylab demo`` and ``volleylab lab``."""

import argparse
import os
import re
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files import atomic
from ..params import Param
from ..resources import NOTEBOOKS

_PORTS = Param(None, "the port to listen on", int, low=1, high=65535)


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
        "folder", nargs="?", type=Path, default=Path("volleylab-notebooks"), help="default: %(default)s"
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
    copied = copy_notebooks(args.folder)
    print(f"The notebooks are in {args.folder.resolve()} ({len(copied)} new files).", flush=True)
    if not args.copy_only:
        from jupyterlab.labapp import LabApp

        options = ["--no-browser"] * args.no_browser + [f"--port={port}"] * bool(port)
        options += [
            f"--LabApp.default_url=/lab/tree/{first.name}" for first in sorted(NOTEBOOKS.glob("*.ipynb"))[:1]
        ]
        options += [
            "--LabApp.news_url=None",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        ]
        LabApp.launch_instance([str(args.folder), "--allow-root", *options])  # Root is usual in containers.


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
