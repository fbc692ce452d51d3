"""Stream URLs, and the passwords in them."""

import re
from urllib.parse import quote, urlsplit

STREAM_SCHEMES = "rtsp", "rtsps", "http", "https"

_URL = re.compile(r"([a-z][a-z0-9+.-]*:/+)(.*)", re.IGNORECASE | re.DOTALL)


def is_url(text: str) -> bool:
    """True for a mistyped one too, so that it is never reported, password and all, as a file."""
    return bool(re.match(r"\s*([a-z][a-z0-9+.-]*://|(rtsp|http)s?:)", text, re.IGNORECASE))


def without_secrets(text: str) -> str:
    """The text, with the login and query of a URL in it taken out."""
    url = _URL.search(text)
    if not url:
        return re.sub(r"\S*:\S*@", "", text)
    login, _, rest = url[2].rpartition("@")
    if re.search("[/?#]", login):
        # There is no telling whether this @ ends a password or is a part of one.
        rest = "..."
    # Some cameras take the password in the query, and some in the path.
    rest = re.sub(r"(?is)[?#].*|((?:pass\w*|pwd|token|key|secret)=).*", _masked, rest)
    return text[: url.end(1)] + rest


def with_login(url: str, username: str | None, password: str | None) -> str:
    """The URL with this user name and password in place of its own, where they are given."""
    parts = urlsplit(url)
    user = quote(username, safe="") if username else parts.username
    secret = quote(password, safe="") if password else parts.password
    if user is None:
        return parts.geturl()
    login = user if secret is None else f"{user}:{secret}"
    return parts._replace(netloc=f"{login}@{parts.netloc.rpartition('@')[2]}").geturl()


def _masked(match: re.Match[str]) -> str:
    return f"{match[1]}..." if match[1] else ""
