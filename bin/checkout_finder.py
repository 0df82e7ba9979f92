"""Lets the checkout's .venv import crawlerproj from anywhere. bootstrap.py copies it there.

It is asked last, so that an egg which Scrapyd has activated wins over the checkout.
"""

import sys
from importlib.machinery import ModuleSpec, PathFinder


class CheckoutFinder:
    @staticmethod
    def find_spec(name: str, *_: object) -> ModuleSpec | None:
        checkout = sys.prefix.rpartition("/")[0]
        return PathFinder.find_spec(name, [checkout]) if name == "crawlerproj" else None


sys.meta_path.append(CheckoutFinder)
