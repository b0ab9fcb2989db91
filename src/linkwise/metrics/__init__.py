"""Pure functions of scores. Every one is exact under ties, and ignores the order of its input."""

from linkwise.metrics.calibration import calibration_curve, calibration_error
from linkwise.metrics.labelled import auc, average_precision, precision_at
from linkwise.metrics.overlap import overlapping_nmi
from linkwise.metrics.standing import Standing, Tally

__all__ = [
    "Standing",
    "Tally",
    "auc",
    "average_precision",
    "calibration_curve",
    "calibration_error",
    "overlapping_nmi",
    "precision_at",
]
