"""`register.json`: the register that a district or the web app keeps for all its surveys."""

import json
from pathlib import Path

from cocoascout.core.errors import UserError
from cocoascout.field.register import Register

FILE = "register.json"
KIND, VERSION = "cocoascout register", 1


def register_text(register: Register) -> str:
    return json.dumps({"kind": KIND, "version": VERSION, **register.to_data()})


def is_kept(path: Path) -> bool:
    """As a user's GeoJSON may have the same name."""
    with path.open("rb") as file:
        return KIND.encode() in file.read(40)


def read_kept_register(folder: Path) -> Register:
    """Empty if the folder keeps none."""
    try:
        data = json.loads((folder / FILE).read_bytes())
        if data["version"] > VERSION:
            raise UserError("{file} was written by a newer cocoascout. Update this one.", file=folder / FILE)
        return Register.from_data(data)
    except FileNotFoundError:
        return Register()
    except (ValueError, KeyError, TypeError) as error:
        raise UserError("{file} is damaged. Give the register again.", file=folder / FILE) from error
