"""Filling the template of a page."""

from xladiff import __version__
from xladiff.base import require
from xladiff.report.text import printable


def render(template: str, **values: object) -> str:
    jinja2 = require("jinja2", "--html")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("xladiff.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    return str(environment.get_template(template).render(version=__version__, **values))
