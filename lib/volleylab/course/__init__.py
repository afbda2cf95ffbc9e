"""What the course's notebooks need beside the library: exercises that check themselves, and experiments."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
