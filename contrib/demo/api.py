"""The product list, as JSON."""

import json

from database import query
from server import serve


def products() -> str:
    return json.dumps(dict(query("SELECT name, cents FROM products")))


serve("application/json", {"/products": products})
