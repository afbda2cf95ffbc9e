"""Ready designs. Their settings were chosen on validation images."""

from ..datasets import Schema
from .settings import WTA, Coding, Design, Excite, Neuron, Pool, Training


def preset(name: str, schema: Schema, count: int = 60_000) -> Design:
    last = Excite(rule="reward", reach=0.1, neuron=Neuron(t_rise=400, t_fall=400, slope=1, dilate=1))
    if min(schema.shape[:2]) < 8:
        return Design((last,), Coding("graded"), Training(30))
    first = Excite(
        rule="winner", size=5, neurons=64, shared=True, neuron=Neuron(t_rise=24, slope=1, dilate=0.5)
    )
    return Design((first, WTA(0.15), Pool(4, 2), last))
