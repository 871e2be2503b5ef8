"""The live page, and the form that starts a watch."""

from cocoascout.web.live.routes import CurrentWatch, live_app, live_blueprint

__all__ = ["CurrentWatch", "live_app", "live_blueprint"]
