"""Models, detectors and studies by name. Each is imported when it is asked for, so a baseline never loads JAX."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import TypeVar

from dwellcast.errors import DwellcastError

Spec = TypeVar("Spec")


def by_name(wanted: str | Spec, places: Mapping[str, str], *, package: str, noun: str) -> Spec:
    """The class at `places[wanted]` within `package`, with its default settings. Anything but a name is returned."""
    if not isinstance(wanted, str):
        return wanted
    place = places.get(wanted.strip().lower())
    if place is None:
        raise DwellcastError(f'there is no {noun} called "{wanted}". Choose from {", ".join(places)}.')
    return resolve_name(f"{package}.{place}")()
