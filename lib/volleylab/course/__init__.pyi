from .exercises import Exercise as Exercise
from .exercises import check as check
from .views import Experiment as Experiment
from .views import axes as axes
from .views import experiment as experiment
from .views import pictures as pictures
