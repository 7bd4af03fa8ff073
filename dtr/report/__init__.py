"""Showing results: formatting only, no statistics.

`describing` turns a result into a document of format-neutral blocks, and `drawing` draws those.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
