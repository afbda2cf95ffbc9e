from .race import Race as Race
