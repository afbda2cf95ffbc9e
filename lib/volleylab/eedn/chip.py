"""The sizes of a TrueNorth chip."""

AXONS = NEURONS = 256  # Of a core.
SIDE = 64  # Cores along a chip.
CHIP_CORES = SIDE * SIDE
REACH = 255  # Cores that a spike can travel each way.
# Sixteen chips are the largest square within a packet's reach; one cell stays free for the output bus.
MAX_CORES = (REACH + 1) ** 2 - 1
