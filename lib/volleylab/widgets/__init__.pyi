from .chip import ChipExplorer as ChipExplorer
from .field.page import FieldExplorer as FieldExplorer
from .network import NetworkExplorer as NetworkExplorer
from .neuron.page import NeuronExplorer as NeuronExplorer
from .training import TrainingExplorer as TrainingExplorer
