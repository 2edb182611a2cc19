"""Write a page."""

import base64
import hashlib
from importlib import resources
from typing import Any

from markupsafe import Markup

from ecre_models.errors import InputError
from ecre_models.render import templates
from ray_jobs.io.storage import Location

_SIGNATURE = b'<meta name="generator" content="ecre">'


def check_target(file: Location) -> None:
    """Refuse a path at which a page would replace anything but an earlier page."""
    file.parent.check_folder()
    if file.exists():
        if file.is_file():
            with file.open() as stream:
                head = stream.read(1024)
            if not head or _SIGNATURE in head:
                return
        raise InputError(f"{file} exists, and is not a page of ecre's; give --html another name")


def write_page(file: Location, template: str, **values: Any) -> None:
    """Render a template to a file. The page may load nothing, and run only its own script."""
    script = resources.files(__package__).joinpath("templates/filters.js").read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = templates(__package__).get_template(template)
    html = page.render(script=Markup(script), script_hash=digest, **values)
    file.write(html.encode(errors="replace"))
