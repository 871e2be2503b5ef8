"""The live page, and the form that starts a watch."""

from cocoascout.web.live.routes import Desk, live_app, live_blueprint

__all__ = ["Desk", "live_app", "live_blueprint"]
