"""Trac, with the tickets, source and staff wiki of the app Trailhead."""

import sys

if sys.version_info < (3, 13):
    # Trac prefers a module `multipart` to `cgi`, and python-multipart installs an unrelated one by that name.
    sys.modules["multipart"] = None  # type: ignore[assignment]
