"""Who may ask, and what a browser may do with the answer."""

import secrets

from flask import Flask, Response, abort, request

# There is no cookie: a browser would send it to every other port of this machine too.
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "media-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",  # every address holds the token
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}
# Plain text, since a page would hold the token in its links.
_REFUSAL = "Open the whole address that `tingxin review` printed.\n请打开命令显示的完整网址。\n"


def guard(app: Flask, token: str, port: int) -> None:
    suffix = "" if port == 80 else f":{port}"
    hosts = {f"127.0.0.1{suffix}", f"localhost{suffix}"}

    @app.before_request
    def admit() -> None:
        host = request.headers.get("Host", "").lower()
        is_ours = host in hosts and request.headers.get("Origin") in (None, f"http://{host}")
        given = request.args.get("token", "").encode(errors="replace")
        if not (is_ours and secrets.compare_digest(given, token.encode())):
            abort(Response(_REFUSAL, 403, mimetype="text/plain"))

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response
