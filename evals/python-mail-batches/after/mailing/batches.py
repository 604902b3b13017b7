"""Splits a mailing into the batches that the mail service takes."""

import logging
from collections.abc import Callable, Iterable

BATCH_SIZE: int = 50

logger: logging.Logger = logging.getLogger(__name__)


def send_in_batches(addresses: Iterable[str], send: Callable[[list[str]], None]) -> None:
    """Calls `send` with each batch. An address that repeats is sent to once."""
    total = sum(1 for _ in addresses)
    seen: set[str] = set()
    batch: list[str] = []
    for address in addresses:
        if address.lower() in seen:
            continue
        seen.add(address.lower())
        batch.append(address)
        if len(batch) == BATCH_SIZE:
            send(batch)
            batch = []
    if batch:
        send(batch)
    logger.info("sent to %d of %d addresses", len(seen), total)
