"""The training page."""

from .page import TrainingExplorer as TrainingExplorer
