"""The chip page."""

from .page import ChipExplorer as ChipExplorer
