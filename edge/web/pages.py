"""Pages from templates, in which all text is escaped."""

from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse

from edge.formats.words import byte_size, duration, number


class Pages:
    """The templates in the folder `templates` of a package. They extend `base.html`."""

    def __init__(self, package: str) -> None:
        self.environment = Environment(
            loader=ChoiceLoader([PackageLoader(package), PackageLoader("edge.web")]),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self.environment.filters |= {"bytes": byte_size, "duration": duration, "number": number}

    def render(
        self, request: Request, template: str, /, status: int = 200, **values: Any
    ) -> HTMLResponse:
        page = self.environment.get_template(template)
        return HTMLResponse(
            page.render(request=request, site=request.app.state.site, **values), status
        )


def see_other(path: str) -> RedirectResponse:
    """The answer to a form that was taken."""
    return RedirectResponse(path, 303)
