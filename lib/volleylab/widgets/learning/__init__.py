"""The Learning page: one column learns from a stream, while its neuron, its rule and the stream are changed."""
