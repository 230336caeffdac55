"""Teacher forcing as one graph. docs/export.md has its inputs and outputs."""

from .graph import FLOAT, INT64, Graph
from .network import Network, Values
from .settings import START


def score_graph(network: Network) -> bytes:
    graph, axes = Graph(), ["sentences", "target", "source"]
    ids, labels = graph.input("input_ids", INT64, axes[::2]), graph.input("labels", INT64, axes[:2])
    first, output_layer = network.start(graph, ids), network.matrix(graph, "lm_head")
    state = {name: value for name, value in first.items() if name.startswith("beam.")}
    state["words"] = graph.Expand(START, graph.Concat(graph.Shape(ids, end=1), [1], axis=0))

    def step(g: Graph, turn: str, old: Values) -> Values:
        new = network.run(g, "step", first | old)
        words = g.Unsqueeze(g.Gather(labels, turn, axis=1), [1])
        log_probs = g.LogSoftmax(g.Flatten(network.product(g, new.pop("units"), output_layer), axis=1))
        return new | {"words": words, "log_probs": g.GatherElements(log_probs, words, axis=1)}

    found = graph.loop(graph.Gather(graph.Shape(labels), 1), state, step)
    graph.output(graph.Transpose(graph.Squeeze(found["log_probs"], [2])), "log_probs", FLOAT, axes[:2])
    if network.has_attention:
        graph.output(graph.Transpose(graph.Squeeze(found["weights"], [2]), perm=[1, 0, 2]), "attention", FLOAT, axes)
    return graph.model()
