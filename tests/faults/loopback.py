"""An audit hook that refuses, before anything is opened, every address but this machine's own."""

import sys

_USES = ("socket.connect", "socket.bind", "socket.sendto", "socket.sendmsg")
_LOOKUPS = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")
_LOOPBACK = (None, "localhost", "127.0.0.1", "::1", b"localhost", b"127.0.0.1")


def allow_only_loopback(record):
    """Each refusal is added to the file `record`, since a library may swallow the error."""

    def watch(event, arguments):
        # Waitress parses its default address, which asks nobody. To use it would be refused.
        if event in _LOOKUPS and arguments[0] != "0.0.0.0":
            host = arguments[0]
        elif event in _USES and isinstance(arguments[1], tuple):  # not a Unix socket
            host = arguments[1][0]
        else:
            return
        if host not in _LOOPBACK:
            with open(record, "a", encoding="utf-8") as file:  # noqa: PTH123
                print(event, host, file=file)
            raise PermissionError(f"{host} is not loopback")

    sys.addaudithook(watch)
