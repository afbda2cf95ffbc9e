from .field import FieldExplorer as FieldExplorer
from .neuron import NeuronExplorer as NeuronExplorer
from .network import NetworkExplorer as NetworkExplorer
from .chip import ChipExplorer as ChipExplorer
from .training import TrainingExplorer as TrainingExplorer
