"""Serving one folder on loopback."""

import logging
import secrets
import socket

from waitress.server import create_server

from tingxin.errors import TingxinError
from tingxin.review.app import MAX_REQUEST_BYTES, create_app
from tingxin.review.folder import Folder

_LOOPBACK = "127.0.0.1"


class Server:
    """Listens from the moment it is made, so `address` can be opened at once."""

    def __init__(self, folder: Folder, port: int = 0) -> None:
        try:
            listener = socket.create_server((_LOOPBACK, port))
        except OSError as error:
            raise TingxinError(
                f"Port {port} cannot be used: {error.strerror}. Give another, or leave --port out."
            ) from error
        port, token = listener.getsockname()[1], secrets.token_urlsafe(32)
        self.address = f"http://{_LOOPBACK}:{port}/?token={token}"
        # A page that loads three recordings at once is no cause for a warning.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self._server = create_server(
            create_app(folder, token, port),
            sockets=[listener],
            threads=8,
            max_request_body_size=MAX_REQUEST_BYTES,
            outbuf_overflow=2**30,  # or audio and exports would spill into temporary files
        )

    def run(self) -> None:
        """Until Ctrl+C."""
        self._server.run()
