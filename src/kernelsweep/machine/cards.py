"""Makes Vulkan and OpenGL take the NVIDIA card that CUDA takes. They do not read CUDA_VISIBLE_DEVICES."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from kernelsweep.toolchain import cuda_driver

HIDDEN = "is no card that CUDA sees"
SHOW = "name the card in CUDA_VISIBLE_DEVICES, or unset that variable"


@dataclass(frozen=True)
class Card:
    """A device as a graphics driver lists it. `uuid` is empty where the driver gives none."""

    index: int
    uuid: bytes
    is_nvidia: bool


def _cuda_cards() -> dict[bytes, str]:
    """The bus ID of each card that CUDA sees, by its UUID, in CUDA's order."""
    try:
        cuda_driver.call("cuInit", 0)
        return {cuda_driver.uuid(each): cuda_driver.bus_id(each) for each in range(cuda_driver.count())}
    except (OSError, RuntimeError, AttributeError):  # no driver, no visible card, or a very old driver
        return {}


def in_cuda_order(cards: Sequence[Card]) -> dict[int, str]:
    """The indices of the cards that may be used, each with its bus ID if CUDA knows it.

    CUDA's cards come first. Another NVIDIA card is left out if it could be taken for one of them.
    """
    seen = _cuda_cards() if any(card.is_nvidia for card in cards) else {}
    matched = {card.index: bus_id for uuid, bus_id in seen.items() for card in cards if card.uuid == uuid}
    steered = "CUDA_VISIBLE_DEVICES" in os.environ
    # Without CUDA, or with one card for both, there is nothing to confuse.
    unambiguous = not steered and (not seen or len(seen) == 1 == sum(card.is_nvidia for card in cards))
    others = (card for card in cards if card.index not in matched and (unambiguous or not card.is_nvidia))
    return matched | {card.index: "" for card in others}
