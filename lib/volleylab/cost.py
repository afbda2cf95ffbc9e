"""What one answer costs, in the same words for both models."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cost:
    """Means for one example. Both kinds of network make it with ``cost(data)``.

    ``input_spikes`` leave the coding or the transduction. ``spikes_before_inhibition`` are fired by the neurons above,
    and ``spikes_after_inhibition`` are those that t-WTA leaves; Eedn has no inhibition. ``synaptic_events`` counts
    each crossing of a synapse whose weight is not zero, up to the answer. ``latency`` is the model's own time in ms,
    from the first input spike to the answer.

    >>> print(vl.Cost(4, 192, 192, 768, 21.5))
    An answer takes 4 input spikes, 192 spikes before inhibition and 192 after, 768 synaptic events, and 21.5 ms.
    """

    input_spikes: float
    spikes_before_inhibition: float
    spikes_after_inhibition: float
    synaptic_events: float
    latency: float

    def __str__(self) -> str:
        return (
            f"An answer takes {self.input_spikes:,.0f} input spikes, {self.spikes_before_inhibition:,.0f} spikes "
            f"before inhibition and {self.spikes_after_inhibition:,.0f} after, {self.synaptic_events:,.0f} synaptic "
            f"events, and {self.latency:.3g} ms."
        )
