"""Origins, read as a browser reads them."""

from pydantic import AnyHttpUrl, ValidationError


def origin_of(url: str) -> str:
    """Scheme, host and any port. Empty for all but a web address without credentials."""
    try:
        parsed = AnyHttpUrl(url.removeprefix("blob:"))
    except ValidationError:
        return ""
    if parsed.username or parsed.password:
        return ""
    port = "" if parsed.port == {"http": 80, "https": 443}[parsed.scheme] else f":{parsed.port}"
    return f"{parsed.scheme}://{parsed.host}{port}"
