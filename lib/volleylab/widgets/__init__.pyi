from .chip import ChipExplorer as ChipExplorer
from .field.page import FieldExplorer as FieldExplorer
from .learning.page import LearningExplorer as LearningExplorer
from .network import NetworkExplorer as NetworkExplorer
from .neuron.page import NeuronExplorer as NeuronExplorer
from .training import TrainingExplorer as TrainingExplorer
