"""Whether an address is this machine's own."""

from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit


@lru_cache(maxsize=64)
def is_loopback(authority: bytes) -> bool:
    """`authority` is a host with or without a port, as in a Host header."""
    try:
        host = urlsplit(b"//" + authority).hostname or b""
        return b"@" not in authority and (host == b"localhost" or ip_address(host.decode()).is_loopback)
    except ValueError:
        return False
