"""Settings whose highest value depends on the data or the network, such as the layer shown."""

from typing import Any

from ..errors import InputError


def within(state: Any, ends: dict[str, int], moved: bool) -> Any:
    """``state`` with no setting past its end. If the ends have ``moved``, it follows; if not, it is refused."""
    beyond = {name: end for name, end in ends.items() if (getattr(state, name) or 0) > end}
    if beyond and not moved:
        name, end = beyond.popitem()
        raise InputError(f"{name} is {getattr(state, name):,}, but here it must be at most {end:,}.")
    return state.replace(**beyond)
