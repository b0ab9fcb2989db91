"""GRAPE's DeepWalk on one split: SPLIT.npz VECTORS.npy THREADS. Prints the seconds.

It runs under GRAPE's own interpreter. The clock starts once the graph is built.
"""

import os
import sys
import time

path, output, os.environ["RAYON_NUM_THREADS"] = sys.argv[1:]

import numpy as np  # noqa: E402
from embiggen.embedders.ensmallen_embedders import DeepWalkSkipGramEnsmallen  # noqa: E402
from ensmallen import GraphBuilder  # noqa: E402

split = np.load(path)
builder = GraphBuilder()
builder.set_directed(False)
for node in range(int(split["n"])):
    builder.add_node(str(node))
for source, target in split["train"]:
    builder.add_edge(str(source), str(target))
graph = builder.build()
model = DeepWalkSkipGramEnsmallen(
    embedding_size=128,
    epochs=1,
    iterations=10,
    walk_length=80,
    window_size=10,
    number_of_negative_samples=5,
    verbose=False,
)
began = time.perf_counter()
vectors = model.fit_transform(graph, return_dataframe=False).get_all_node_embedding()[0]
print(time.perf_counter() - began)
np.save(output, vectors[np.argsort(np.array(graph.get_node_names(), int))])
