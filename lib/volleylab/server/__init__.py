"""The dashboards' server: Voila, with a landing page, that leaves no kernel behind."""

import logging
import os
import secrets
import socket
import sys
import webbrowser
from pathlib import Path
from time import monotonic
from typing import Any

import jinja2
import tornado.ioloop
import tornado.web
from jupyter_server.base.handlers import JupyterHandler
from jupyter_server.services.kernels.kernelmanager import AsyncMappingKernelManager
from jupyter_server.services.kernels.websocket import KernelWebsocketHandler
from traitlets.config import Config
from voila import notebook_renderer
from voila.app import Voila
from voila.exporter import VoilaExporter

from ..errors import InputError
from ..pages import OWN_SERVER, PAGES, PORT
from ..resources import DASHBOARDS, plotly_script

TEMPLATES = str(Path(__file__).parent / "templates")
LOOPBACK = "127.0.0.1"
# How long a kernel waits for a page that has closed, that has lost its network, and that is still loading.
CLOSED_SECONDS, RECONNECT_SECONDS, LOAD_SECONDS = 2, 20, 90
GOING_AWAY = 1001  # The code with which a closing page ends a WebSocket.


class Kernels(AsyncMappingKernelManager):
    """Ends a kernel whose page has gone. Jupyter's own culler would spare one that is still training."""

    def __init__(self, **options: Any) -> None:
        super().__init__(cull_idle_timeout=LOAD_SECONDS, cull_interval=2, **options)
        self._deadlines: dict[str, float] = {}

    def page_closed(self, kernel_id: str) -> None:
        self._deadlines[kernel_id] = monotonic() + CLOSED_SECONDS

    async def cull_kernel_if_idle(self, kernel_id: str) -> None:
        now = monotonic()
        self._deadlines = {key: when for key, when in self._deadlines.items() if key in self}
        if self._kernel_connections.get(kernel_id):
            self._deadlines[kernel_id] = now + RECONNECT_SECONDS
        elif now > self._deadlines.setdefault(kernel_id, now + LOAD_SECONDS):
            await self.shutdown_kernel(kernel_id)


class Channels(KernelWebsocketHandler):
    """Notices a closed tab, which does not always get to send Voila's own request to end its kernel.

    Voila's own handler would hang the server if a proxy left a page with Jupyter's older protocol.
    """

    def on_close(self) -> None:
        super().on_close()
        if self.close_code == GOING_AWAY:
            self.settings["kernel_manager"].page_closed(self.kernel_id)


class Landing(JupyterHandler):
    write_error = tornado.web.RequestHandler.write_error  # Jupyter's error page needs files that Voila lacks.

    @tornado.web.authenticated
    def get(self) -> None:
        self.finish(self.settings["voila_jinja2_env"].get_template("landing.html").render(pages=PAGES))


class Logout(Landing):
    """Forgets the viewer's token. Jupyter's own page for this needs files that Voila lacks."""

    def get(self) -> None:
        self.identity_provider.clear_login_cookie(self)
        self.redirect("/")


class Exporter(VoilaExporter):
    """Keeps its compiled templates. Voila's own compiles them for every viewer."""

    def _create_environment(self) -> jinja2.Environment:
        environment: jinja2.Environment = super()._create_environment()
        environment.bytecode_cache = jinja2.FileSystemBytecodeCache(pattern="volleylab-%s.cache")
        return environment


class Server(Voila):
    def setup_template_dirs(self) -> None:
        super().setup_template_dirs()
        self.template_paths.insert(0, TEMPLATES)

    def init_settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = super().init_settings()
        self.kernel_spec_manager.kernel_dirs = []  # Run this Python, not one that the user has registered.
        settings["jinja2_env"].loader.searchpath.insert(0, TEMPLATES)  # For the login page.
        return settings

    def init_handlers(self) -> list[Any]:
        channels = r"/api/kernels/(?P<kernel_id>[\w-]+)/channels"
        ours = [("/", Landing), ("/voila/tree/?", Landing), ("/logout", Logout), (channels, Channels)]
        plotly = r"/(plotly\.min\.js)", tornado.web.StaticFileHandler, {"path": plotly_script().parent}
        return [*ours, plotly, *super().init_handlers()]

    def listen(self) -> None:
        tornado.ioloop.IOLoop.current().add_callback(self._announce)
        # On Windows an idle event loop does not notice Ctrl-C until something wakes it.
        tornado.ioloop.PeriodicCallback(lambda: None, 500).start()
        super().listen()

    def launch_browser(self) -> None:
        """``_announce`` does this, with the token."""

    def _announce(self) -> None:
        address = self.display_url.partition("?")[0] + (f"?token={self.token}" if self.token else "")
        print(f"volleylab is running at {address}\nPress Ctrl-C to stop it.", flush=True)
        if self.open_browser:
            self.ioloop.run_in_executor(None, webbrowser.open, address)


def serve(port: int | None, open_browser: bool, host: str | None = None, token: str | None = None) -> None:
    """Serve until interrupted: on loopback or, always with a token, on ``host``."""
    if host or port:
        try:
            socket.create_server((host or LOOPBACK, port or 0)).close()
        except OSError as error:
            place = f"{host or LOOPBACK}:{port or PORT}"
            raise InputError(
                f"Cannot listen on {place}: {error.strerror}. Try another --port or --host."
            ) from None
    os.environ[OWN_SERVER] = "1"
    vars(notebook_renderer).update(VoilaExporter=Exporter)
    config = Config()
    config.Voila.update(
        root_dir=str(DASHBOARDS),
        ip=host or LOOPBACK,
        port=port or PORT,
        port_retries=0 if port else 50,
        open_browser=open_browser,
        token=token or (secrets.token_urlsafe(18) if host else ""),
        config_file_paths=[],  # Voila would run a voila.py from the current folder.
        log_level="ERROR",
        tornado_settings={"allow_remote_access": bool(host)},
    )
    config.VoilaConfiguration.update(
        multi_kernel_manager_class=Kernels,
        # Voila's page asks to end its kernel as it closes, and is refused unless it has this cookie.
        prelaunch_hook=lambda handler, **_: handler.xsrf_token and None,
        extension_denylist=["jupyterlab-plotly", "jupyterlab_pygments"],
        allow_template_override="NO",
        allow_theme_override="NO",
        show_tracebacks=True,
    )
    config.MappingKernelManager.transport_encryption = config.KernelManager.transport_encryption = "auto"
    if (
        sys.platform == "linux"
    ):  # Windows cannot fork, and the system libraries of macOS may crash if it does.
        from . import forks

        forks.prepare()
        config.Kernels.kernel_manager_class = f"{forks.__name__}.ForkedKernel"
    config.PasswordIdentityProvider.allow_password_change = False
    logging.getLogger("tornado.general").setLevel("ERROR")  # It warns of Jupyter's own ping settings.
    server = Server(config=config)
    server.initialize([])
    server.start()
