"""Reviewed, dated prices of AI models."""

TYPE_CHECKING = False  # every command imports this package, and `typing` alone takes milliseconds
if TYPE_CHECKING:
    from catalog.client import BadInput, Client, NoPrice, TokenRefused, Unreachable

__all__ = ["BadInput", "Client", "NoPrice", "TokenRefused", "Unreachable"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from catalog import client

    return getattr(client, name)
