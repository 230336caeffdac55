"""A whole beam search as one graph, by the rules of the stock `generate()`. docs/export.md has its inputs and outputs.

A sentence leaves the batch when it is done. Each beam that is run, at any step, is a *row*, and rows are numbered
through the whole search. A hypothesis is one *code*: the row that it continues × the number of words + its last word.
Each row's code and attention are kept, and the outputs are read back through them at the end.

Shapes: B sentences still running, k beams (one at the first step), K = `beams`, L words to choose from.
"""

import numpy as np

from ..text.engine import LENGTH_MARGIN
from .graph import FLOAT, INT64, Graph
from .network import Network, Values
from .settings import END, PAD, START, SearchSettings
from .shortlist import Shortlist

_NEVER = -np.inf


class _Search:
    def __init__(self, network: Network, settings: SearchSettings, shortlist: Shortlist | None) -> None:
        self.network, self.settings, self.graph = network, settings, Graph()
        g = self.graph
        ids = g.input("input_ids", INT64, ["sentences", "source"])
        self.count, self.limits = g.Shape(ids, end=1), self._limits(ids)
        self.first = network.start(g, ids)

        # The words to choose from are in rising order, so the end token, which is always one, keeps its id.
        self.choices, self.barred = self._shortlisted(ids, shortlist) if shortlist else ("", "")
        self.rest = shortlist.rest if shortlist and settings.beams > 1 else None
        self.output_layer = network.matrix(g, "lm_head", self.choices or None)
        self.width = g.Size(self.choices) if self.choices else g.constant(network.words)

    def _limits(self, ids: str) -> str:
        """The most tokens [B, 1] of each output."""
        g, settings = self.graph, self.settings
        lengths = g.ReduceSum(g.Cast(g.Greater(ids, PAD), to=FLOAT), [1])
        if settings.max_length:
            return g.Expand(float(settings.max_length), g.Shape(lengths))
        limits = g.Add(g.Ceil(g.Mul(lengths, float(self.network.config["max_length_ratio"]))), float(LENGTH_MARGIN))
        return g.Max(limits, settings.min_length + 1.0)

    def _shortlisted(self, ids: str, shortlist: Shortlist) -> tuple[str, str]:
        """The union [L] of the sentences' lists, and what to add [B, 1, L] to keep each sentence to its own."""
        g = self.graph
        common = np.full((1, self.network.words), _NEVER, np.float32)
        common[0, shortlist.common] = 0
        related = g.Flatten(g.Gather(shortlist.related, ids), axis=1)
        barred = g.Expand(common, g.Concat(self.count, [1], axis=0))
        barred = g.ScatterElements(barred, related, g.Expand(0.0, g.Shape(related)), axis=1)
        choices = g.Reshape(g.NonZero(g.Equal(g.ReduceMax(barred, [0], keepdims=0), 0.0)), [-1])
        return choices, g.Unsqueeze(g.Gather(barred, choices, axis=1), [1])

    def _words(self, g: Graph, columns: str) -> str:
        return g.Gather(self.choices, columns) if self.choices else columns

    def _start(self) -> Values:
        g, beams = self.graph, self.settings.beams
        one, every = (g.Concat(self.count, [size], axis=0) for size in (1, beams))
        read = self.network.reads("step")
        state = {name: value for name, value in self.first.items() if name.startswith("beam.") and name in read}
        return state | {
            "sentences": g.Range(0, g.Squeeze(self.count), 1),  # [B] each one's place in the batch
            "columns": g.Expand(START, one),  # [B, k] the last word of each beam
            "scores": g.Expand(0.0, one),  # [B, k] summed log-probabilities
            "rows_run": g.constant(0),
            # [all sentences, K] the best finished hypotheses. An empty place continues row −1.
            "best_scores": g.Expand(_NEVER, every),
            "best_codes": g.Expand(g.Neg(self.width), every),
            "codes": g.SequenceConstruct(g.Expand(g.Neg(self.width), self.count)),
            "attention": g.SequenceEmpty(),
        }

    def _step(self, g: Graph, turn: str, old: Values) -> Values:
        network, settings, sentences = self.network, self.settings, old["sentences"]
        length, limits = g.Add(g.Cast(turn, to=FLOAT), 1.0), g.Gather(self.limits, sentences)
        read = {name for name in network.reads("step") if name.startswith("source.")}
        source = {name: g.Gather(self.first[name], sentences) for name in sorted(read)}
        new = network.run(g, "step", old | source | {"words": self._words(g, old["columns"])})

        logits = network.product(g, new["units"], self.output_layer)
        log_probs = g.LogSoftmax(g.Add(logits, g.Gather(self.barred, sentences)) if self.barred else logits)
        scores = old["scores"]
        if self.rest is not None:
            scores = g.Sub(scores, self._lost(g, self.rest, new["units"], logits, log_probs))
        if settings.min_length:
            is_end = g.Equal(g.Range(0, self.width, 1), END)
            log_probs = g.Where(g.And(is_end, g.Less(turn, settings.min_length)), _NEVER, log_probs)
        totals = g.Flatten(g.Add(log_probs, g.Unsqueeze(scores, [2])), axis=1)
        # Twice the width: even if every beam ends, enough are left to go on.
        scores, places = g.TopK(totals, g.Min(g.Shape(totals, start=1), 2 * settings.beams), outputs=2)
        rows = g.Size(old["scores"])
        first_rows = g.Unsqueeze(g.Range(0, rows, g.Gather(g.Shape(old["scores"]), 1)), [1])
        places = g.Add(places, g.Mul(first_rows, self.width))
        codes_before = g.Mul(old["rows_run"], self.width)
        ended = g.Or(g.Equal(g.Mod(places, self.width), END), g.LessOrEqual(limits, length))

        # Only those among the first K may finish.
        scale = g.Pow(length, settings.length_penalty)
        entered = g.Slice(g.Where(ended, g.Div(scores, scale), _NEVER), [0], [settings.beams], [1])
        rivals = g.Concat(g.Gather(old["best_scores"], sentences), entered, axis=1)
        best_scores, chosen = g.TopK(rivals, [settings.beams], outputs=2)
        rivals = g.Concat(g.Gather(old["best_codes"], sentences), g.Add(places, codes_before), axis=1)
        best = {"best_scores": best_scores, "best_codes": g.GatherElements(rivals, chosen, axis=1)}

        scores, chosen = g.TopK(g.Where(ended, _NEVER, scores), g.Shape(entered, start=1), outputs=2)
        kept = g.Reshape(g.NonZero(self._may_improve(g, scores, best_scores, scale, limits)), [-1])
        places = g.Gather(g.GatherElements(places, chosen, axis=1), kept)
        parents, updated = g.Div(places, self.width), g.Unsqueeze(sentences, [1])
        state = {name: g.Gather(g.Flatten(new[name], axis=2), parents) for name in old if name.startswith("beam.")}
        state |= {name: g.ScatterND(old[name], updated, value) for name, value in best.items()}
        weights = new["weights"] if network.has_attention else g.Unsqueeze(old["scores"], [2])
        return state | {
            "go_on": g.Greater(g.Size(kept), 0),
            "sentences": g.Gather(sentences, kept),
            "columns": g.Mod(places, self.width),
            "scores": g.Gather(scores, kept),
            "rows_run": g.Add(old["rows_run"], rows),
            "codes": g.SequenceInsert(old["codes"], g.Reshape(g.Add(places, codes_before), [-1])),
            "attention": g.SequenceInsert(old["attention"], g.Flatten(weights, axis=2)),
            "first_rows": g.Identity(old["rows_run"]),
        }

    def _lost(self, g: Graph, rest: np.ndarray, units: str, logits: str, log_probs: str) -> str:
        """How much higher [B, k] each beam's log-probabilities are than they would be over the whole vocabulary."""
        listed = g.Sub(g.Gather(logits, END, axis=2), g.Gather(log_probs, END, axis=2))
        others = g.ReduceLogSumExp(g.Add(g.MatMul(units, rest[:, :-1].T), rest[:, -1]), [2], keepdims=0)
        return g.Softplus(g.Sub(others, listed))

    def _may_improve(self, g: Graph, running: str, best: str, scale: str, limits: str) -> str:
        """Whether each sentence [B] searches on."""
        settings = self.settings
        top, worst = g.Gather(running, 0, axis=1), g.Gather(best, settings.beams - 1, axis=1)
        if settings.early_stopping is True:
            return g.And(g.Equal(worst, _NEVER), g.Greater(top, _NEVER))
        if settings.early_stopping == "never" and settings.length_penalty > 0:
            scale = g.Pow(g.Reshape(limits, [-1]), settings.length_penalty)
        return g.Greater(g.Div(top, scale), worst)

    def _read_back(self, found: Values) -> Values:
        """Each output's `tokens` and `rows` [sentences, K, T], with padding and row −1 after its end."""
        g = self.graph
        codes, starts = g.ConcatFromSequence(found["codes"], axis=0), _reversed(g, found["first_rows"])

        def back(inner: Graph, turn: str, state: Values) -> Values:
            rows = inner.Div(state["code"], self.width)
            here = inner.GreaterOrEqual(rows, inner.Gather(starts, turn))
            return {
                "code": inner.Where(here, inner.Gather(codes, rows), state["code"]),
                "tokens": inner.Where(here, self._words(inner, inner.Mod(state["code"], self.width)), PAD),
                "rows": inner.Where(here, rows, -1),
            }

        paths = g.loop(g.Size(starts), {"code": found["best_codes"]}, back)
        return {name: g.Transpose(_reversed(g, paths[name]), perm=[1, 2, 0]) for name in ("tokens", "rows")}

    def build(self) -> Graph:
        g, axes = self.graph, ["sentences", "beams", "target", "source"]
        found = g.loop("", self._start(), self._step)
        paths = self._read_back(found)
        g.output(paths["tokens"], "tokens", INT64, axes[:3])
        g.output(
            g.ReduceSum(g.Cast(g.GreaterOrEqual(paths["rows"], 0), to=INT64), [2], keepdims=0),
            "lengths",
            INT64,
            axes[:2],
        )
        g.output(found["best_scores"], "scores", FLOAT, axes[:2])
        if self.network.has_attention:
            weights = g.Pad(g.ConcatFromSequence(found["attention"], axis=0), [0, 0, 1, 0])  # row −1 is zeros
            g.output(g.Gather(weights, paths["rows"]), "attention", FLOAT, axes)
        return g


def _reversed(g: Graph, steps: str) -> str:
    return g.Slice(steps, [-1], [-(2**62)], [0], [-1])


def search_graph(network: Network, settings: SearchSettings, shortlist: Shortlist | None) -> bytes:
    return _Search(network, settings, shortlist).build().model()
