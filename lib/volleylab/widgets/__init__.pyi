from .chip import ChipExplorer as ChipExplorer
from .field import FieldExplorer as FieldExplorer
from .network import NetworkExplorer as NetworkExplorer
from .neuron import NeuronExplorer as NeuronExplorer
from .training import TrainingExplorer as TrainingExplorer
