"""The logistic loss, for kernels."""

from linkwise.arrays import f32
from linkwise.compiling import inline


@inline
def softplus(x: float) -> float:
    """log(1 + exp(x)) within 1e-6, from arithmetic alone, so that loops over it vectorise."""
    t = min(abs(x), f32(16)) * f32(1 / 16)
    u = f32(1 / 120) - t * (f32(1 / 720) - t * f32(1 / 5040))
    u = f32(1) - t * (f32(1) - t * (f32(1 / 2) - t * (f32(1 / 6) - t * (f32(1 / 24) - t * u))))
    u *= u
    u *= u
    u *= u
    u *= u  # exp(-|x|)
    s = u / (f32(2) + u)
    q = s * s
    series = f32(2 / 5) + q * (f32(2 / 7) + q * (f32(2 / 9) + q * f32(2 / 11)))
    return max(x, f32(0)) + s * (f32(2) + q * (f32(2 / 3) + q * series))
