"""The network page."""

from .page import NetworkExplorer as NetworkExplorer
