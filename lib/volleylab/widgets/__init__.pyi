from .field import FieldExplorer as FieldExplorer
from .neuron import NeuronExplorer as NeuronExplorer
