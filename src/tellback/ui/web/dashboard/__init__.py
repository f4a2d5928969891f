"""The pages that `tellback serve` shows. FastAPI is imported late, as `show --html` does without it."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fastapi import FastAPI, Request, Response


def install(app: "FastAPI") -> None:
    """Add the pages and their static files. They read from `app.state.library`."""
    from fastapi.staticfiles import StaticFiles

    from tellback.ui.web.dashboard import pages
    from tellback.ui.web.dashboard.rendering import STATIC

    app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=STATIC), name="static")


def sign_in_page(request: "Request", error: str | None = None) -> "Response":
    from tellback.ui.web.dashboard.pages import page

    wanted = request.query_params.get("next", "/")
    return page(
        request.app.state.library, "sign_in.html", status=401 if error else 200, error=error, next=wanted
    )


def error_page(request: "Request", status: int, message: str) -> "Response":
    from tellback.ui.web.dashboard.pages import page

    return page(request.app.state.library, "error.html", status=status, code=status, message=message)
