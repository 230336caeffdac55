"""The matched workload, which both toolkits run."""

from collections.abc import Callable
from pathlib import Path

from .turns import Clock

VOCABULARY, EMBEDDING, ENCODER, HIDDEN = 8000, 256, 256, 512
DROPOUT, PAIRS, LEARNING_RATE = 0.3, 64, 1e-3

FACTS = "ours.json"  # our model's parameters, and the length of its output for each test sentence
STEPS_PER_LAP = 8
DECODING_ROUNDS = 4
# Name: beam, batch, and the share of the test sentences to translate.
DECODING = {"beam 5, batch 32": (5, 32, 1.0), "greedy, batch 32": (1, 32, 1.0), "beam 5, batch 1": (5, 1, 0.16)}


def in_turn(translate: Callable[[list[str]], list[str]]) -> Callable[[list[str]], list[str]]:
    """A call for each line. Given them all, our engine would search one on each core."""
    return lambda lines: [translate([line])[0] for line in lines]


def time_decoding(folder: str, translator: Callable[[int, int], Callable[[list[str]], list[str]]]) -> None:
    """A lap for each round of each setting. `translator` maps a beam and a batch size to a function on lines."""
    lines = Path(folder, "test.src").read_text(encoding="utf-8").splitlines()
    searches = [(translator(beam, batch), lines[: int(share * len(lines))]) for beam, batch, share in DECODING.values()]
    for translate, _ in searches:
        translate(lines[:8])
    clock = Clock()
    clock.lap()
    for translate, chosen in searches:
        for part in range(DECODING_ROUNDS):
            outputs = translate(chosen[part::DECODING_ROUNDS])
            clock.lap(len(outputs), outputs=outputs)
