"""The shop's front page, made from what the api service returns."""

import html
import json
import os
from contextlib import closing
from http.client import HTTPConnection

from server import serve


def front_page() -> str:
    with closing(HTTPConnection("127.0.0.1", int(os.environ["API_PORT"]), timeout=5)) as api:
        api.request("GET", "/products")
        products = json.load(api.getresponse())
    items = (f"<li>{html.escape(name)}: {cents / 100:.2f}</li>" for name, cents in products.items())
    return f"<!doctype html><title>Shop</title><h1>Shop</h1><ul>{''.join(items)}</ul>"


serve("text/html; charset=utf-8", {"/": front_page})
