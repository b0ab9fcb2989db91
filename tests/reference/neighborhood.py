"""Every neighbourhood score, from dictionaries and straight from its definition."""

import math
from collections import defaultdict


class Neighborhoods:
    def __init__(
        self, rows, directed, neighbors="both", weighted=False, exponent=1, half_life=None
    ):
        self.weighted = weighted
        mode = neighbors if directed else "both"
        total, latest = defaultdict(float), defaultdict(lambda: -math.inf)
        for u, v, weight, time in rows:
            for arc in [(u, v), (v, u)] if mode == "both" else [(u, v)]:
                if u != v:
                    total[arc] += weight
                    latest[arc] = max(latest[arc], time)
        now = max(latest.values())
        out, into = defaultdict(dict), defaultdict(dict)
        for (u, v), weight in total.items():
            plain = weight**exponent if weighted else 1
            fade = 0.5 ** ((now - latest[u, v]) / half_life) if half_life else 1
            out[u][v] = into[v][u] = (plain, plain * fade)
        self.near = into if mode == "in" else out
        self.far = into if mode in ("in", "through") else out
        self.middle = {"both": [out], "out": [into], "in": [out], "through": [out, into]}[mode]

    def score(self, method, u, v):
        near, far = self.near[u], self.far[v]
        common = [(z, near[z][1], far[z][1]) for z in near if z in far]
        x, y = (sum(plain for plain, _ in end.values()) for end in (near, far))
        faded = [sum(value for _, value in end.values()) for end in (near, far)]
        lesser = sum(min(a, b) for _, a, b in common)
        if method == "preferential-attachment":
            return faded[0] * faded[1]
        if method == "total-neighbors":
            return sum(max(near.get(z, (0, 0))[1], far.get(z, (0, 0))[1]) for z in {*near, *far})
        if not common:
            return 0
        if method == "cosine":
            x, y = (sum(plain**2 for plain, _ in end.values()) for end in (near, far))
            return sum(a * b for _, a, b in common) / math.sqrt(x * y)
        divisors = {
            "jaccard": x + y - lesser,
            "sorensen": (x + y) / 2,
            "hub-promoted": min(x, y),
            "hub-depressed": max(x, y),
            "leicht-holme-newman": x * y,
        }
        if method in divisors:
            return lesser / divisors[method]
        weigh = {
            "common-neighbors": lambda size: 1,
            "adamic-adar": lambda size: 1 / math.log(size + self.weighted),
            "resource-allocation": lambda size: 1 / size,
        }[method]
        return sum((a + b) / (2 - self.weighted) * weigh(self._size(z)) for z, a, b in common)

    def _size(self, node):
        return sum(plain for lists in self.middle for plain, _ in lists[node].values())
