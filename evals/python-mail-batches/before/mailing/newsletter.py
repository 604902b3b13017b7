"""The monthly newsletter."""

from collections.abc import Callable
from dataclasses import dataclass

from mailing.batches import send_in_batches


@dataclass
class Member:
    """A person on the list."""

    address: str
    is_subscribed: bool = True


def send_newsletter(members: list[Member], send: Callable[[list[str]], None]) -> None:
    """Sends it to the members who want it."""
    send_in_batches((member.address for member in members if member.is_subscribed), send)
