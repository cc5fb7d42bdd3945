"""The Flask application: its guard, what every page is given, and its error page."""

import logging
import mimetypes
from typing import Any

from flask import Flask, g, render_template, request
from flask.typing import ResponseReturnValue
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException

from tingxin.errors import TingxinError
from tingxin.review import changes
from tingxin.review.folder import Folder
from tingxin.review.guard import guard
from tingxin.review.routes import routes
from tingxin.review.wording import LANGUAGES, Wording, clock, local_time

MAX_REQUEST_BYTES = 200_000
_log = logging.getLogger(__name__)


def create_app(folder: Folder, token: str, port: int) -> Flask:
    # Windows takes these from its registry, where a wrong one would make browsers refuse the file.
    for kind, suffix in (("text/javascript", ".js"), ("text/css", ".css")):
        mimetypes.add_type(kind, suffix)
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    app.jinja_options = {"undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters.update(clock=clock, local_time=local_time)
    app.jinja_env.globals.update(changes=changes)
    guard(app, token, port)
    app.register_blueprint(routes)

    @app.before_request
    def identify() -> None:
        """Language and reviewer are in the address, so each tab can have its own."""
        language = request.args.get("lang")
        if language not in LANGUAGES:
            language = request.accept_languages.best_match(LANGUAGES)
        g.folder, g.say = folder, Wording(language or "en")
        g.reviewer = changes.tidy_name(request.args.get("reviewer", ""))

    @app.url_defaults
    def carry_over(_endpoint: str, values: dict[str, Any]) -> None:
        values["token"] = token
        values.setdefault("lang", g.say.language)
        values.setdefault("reviewer", g.reviewer or None)

    @app.context_processor
    def shared() -> dict[str, Any]:
        return {"say": g.say, "reviewer": g.reviewer}

    @app.errorhandler(changes.RefusedError)
    def refused(error: changes.RefusedError) -> ResponseReturnValue:
        return _failure(str(error), 400 if str(error) == "error.invalid" else 409)

    @app.errorhandler(TingxinError)
    def unusable(error: TingxinError) -> ResponseReturnValue:
        _log.error("%s", error)
        return _failure("error.files", 503)

    @app.errorhandler(404)
    def not_found(_error: HTTPException) -> ResponseReturnValue:
        return _failure("error.not_found", 404)

    return app


def _failure(key: str, status: int) -> ResponseReturnValue:
    if request.method == "POST":
        return {"error": g.say(key)}, status
    return render_template("error.html", message=g.say(key)), status
