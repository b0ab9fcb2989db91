"""What every method is, and what every fitted model can do."""

from linkwise.predictor.method import Method, State
from linkwise.predictor.model import Model
from linkwise.predictor.options import option
from linkwise.predictor.scorer import Scorer

__all__ = ["Method", "Model", "Scorer", "State", "option"]
