"""The six dashboards, for the landing page and for each page's header."""

from typing import NamedTuple

PORT = 8866
OWN_SERVER = (
    "VOLLEYLAB_SERVER"  # An environment variable that tells a kernel that `volleylab demo` serves it.
)


class Page(NamedTuple):
    label: str
    title: str
    summary: str


PAGES = {
    "neuron": Page(
        "Neuron",
        "One neuron, and a race of ten",
        "Drag spikes in time and see why a familiar pattern makes a neuron fire early.",
    ),
    "field": Page(
        "Fields",
        "What each receptive field knows",
        "Move a slider and every field is scored again on real digits, beside the published maps.",
    ),
    "network": Page(
        "Network",
        "From a drawing to an answer",
        "Draw a digit, follow its spikes through the layers, and wire a second layer of your own.",
    ),
    "learning": Page(
        "Learning",
        "Learning from a stream of spikes",
        "Watch a column carve up the Yin-Yang as examples come, then swap the labels and see it recover.",
    ),
    "training": Page(
        "Training",
        "Training ternary weights with Eedn",
        "Watch hidden weights drift and ternary filters flip while a network learns.",
    ),
    "chip": Page(
        "Chip",
        "A network on TrueNorth cores",
        "Lay a trained network out on the chip, open any core, and step an image through it.",
    ),
}
