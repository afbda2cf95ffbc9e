"""The Neuron page: four spikes into one neuron, then a column's race on a real image."""
