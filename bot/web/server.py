"""Serves the dashboard, to this machine only."""

import secrets
import socket

import uvicorn

from bot.config import Config
from bot.web.lock import LOOPBACK, TokenLock
from bot.web.routes import application
from kernels.errors import UserError


class DashboardServer:
    def __init__(self, config: Config) -> None:
        """It listens from now on, and answers once it runs."""
        settings = config.dashboard
        token = settings.token.get_secret_value() if settings.token else secrets.token_urlsafe(24)
        try:
            self._socket = socket.create_server((LOOPBACK, settings.port))
        except OSError:
            raise UserError(
                f"Port {settings.port} cannot be used. Is a dashboard running already? If not, set dashboard.port."
            ) from None
        self.port: int = self._socket.getsockname()[1]
        # What follows the # stays in the browser, and so in no proxy's log.
        self.address = f"http://{LOOPBACK}:{self.port}/#{token}"
        app = application(config, TokenLock(token, settings.hosts))
        self._server = uvicorn.Server(uvicorn.Config(app, log_level="error", ws="none", server_header=False))

    def run(self) -> None:
        """Until Ctrl+C or `stop`."""
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True
