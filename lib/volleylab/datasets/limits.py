"""How much input is taken. Each limit is checked before the memory is asked for."""

from ..errors import InputError

SIDE = 1024
CHANNELS = 64
FEATURES = 65_536
LINES = 4_000_000  # The values in one series, or the lines of one example of spikes.
CLASSES = 1000
LABEL_LENGTH = 200
FILES = 1_000_000
PICTURE_PIXELS = 64_000_000
UPLOAD_BYTES = 200_000_000
UNPACKED_BYTES = 4_000_000_000
WORKBOOK_BYTES = 500_000_000


def check(what: str, value: int, limit: int, unit: str = "") -> None:
    if value > limit:
        raise InputError(f"{what} is {f'{value:,} {unit}'.strip()}, but the limit is {limit:,}.")


def check_unpacked(size: int) -> None:
    check("The unpacked size", size, UNPACKED_BYTES, "bytes")
