"""Learns a shortlist from the corpus, and fits its size to what the model writes."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from ..engines.shortlist import Shortlist
from ..model.padding import padded
from ..text.engine import Engine
from ..text.marks import RESERVED
from ..text.tokens import SPACE, UNKNOWN, Vocabulary

logger = logging.getLogger(__name__)

# How many of the commonest tokens, and how many for each source token. The first size that covers enough is taken.
_SIZES = ((100, 10), (200, 15), (300, 25), (400, 40), (600, 60), (1000, 100))
_COVERED = 0.992  # of the tokens of the model's own translations
_LARGEST_SHARE = 0.4  # of the vocabulary in a sentence's list, beyond which the list saves too little
_FEWEST_WORDS, _FEWEST_SENTENCES = 2000, 100
SHORTLIST_SECONDS = 8.0  # about what it takes to learn one
_EXAMPLES, _MOST_PAIRS, _MOST_LINKS, _ROUNDS = 100, 300_000, 8_000_000, 4
_REST_ROWS, _REST_TOKENS, _REST_STEPS = 32, 16_000, 300


def _sample(dataset: Any, words: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Pairs, the shortest first, that have a source token of which there are still few examples."""
    rows = np.arange(0, len(dataset), -(-len(dataset) // _MOST_PAIRS))
    table = dataset.data.table.take(rows).sort_by("source_length")
    columns = (table[name].combine_chunks() for name in ("input_ids", "labels"))
    sources, targets = (np.split(c.values.to_numpy(), c.offsets.to_numpy()[1:-1]) for c in columns)
    seen, links, left = np.zeros(words, dtype=np.int64), 0, range(len(rows))
    for wanted in (_EXAMPLES // 10, _EXAMPLES):  # the rare tokens get their share before the budget runs out
        waiting, left = left, []  # type: ignore[assignment]
        for row in waiting:
            if links < _MOST_LINKS and seen[sources[row]].min() < wanted:
                seen[sources[row]] += 1
                links += len(sources[row]) * len(targets[row])
                yield sources[row], targets[row]
            else:
                left.append(row)  # type: ignore[attr-defined]


def link_counts(
    pairs: Sequence[tuple[np.ndarray, np.ndarray]], words: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Source tokens, target tokens, and how often IBM model 1 links them. The end token serves as its empty word."""
    keys = np.concatenate([np.add.outer(target, source.astype(np.int64) * words).ravel() for source, target in pairs])
    rivals = np.concatenate([np.full(len(target), len(source)) for source, target in pairs])
    keys, places = np.unique(keys, return_inverse=True)
    (sources, targets), chances = np.divmod(keys, words), np.ones(len(keys))
    for _ in range(_ROUNDS):
        shares = chances[places]
        shares /= np.repeat(np.add.reduceat(shares, rivals.cumsum() - rivals), rivals)
        counts = np.bincount(places, shares)
        chances = counts / np.bincount(sources, counts)[sources]
    return sources, targets, counts


def shortlists(dataset: Any, source: Vocabulary, target: Vocabulary, sizes: tuple[int, int]) -> Iterator[Shortlist]:
    """One of each size. `sizes` are those of the model's two embeddings."""
    chunks = dataset.data["labels"].chunks
    frequencies = sum(np.bincount(chunk.flatten().to_numpy(), minlength=sizes[1]) for chunk in chunks)
    ids = target.tokenizer.get_vocab()
    # Slots and case marks, and the digits and signs in which a span is spelled out, are always at hand.
    always = [id for token, id in ids.items() if id <= UNKNOWN or not RESERVED.isdisjoint(token.lstrip(SPACE)[:1])]
    always += [
        id
        for token, id in ids.items()
        if len(bare := token.lstrip(SPACE)) <= 1 and bare.isascii() and not bare.isalpha()
    ]
    sources, targets, counts = link_counts(list(_sample(dataset, sizes[0])), sizes[1])
    order = np.lexsort((-counts, sources))
    sources, targets = sources[order], targets[order]
    copies = [(own, ids[token]) for token, own in source.tokenizer.get_vocab().items() if token in ids]
    for common_size, related_size in _SIZES:
        common = np.union1d(always, np.argsort(-frequencies, kind="stable")[:common_size])
        rare = ~np.isin(targets, common)
        own, others = sources[rare], targets[rare]
        ranks = np.arange(len(own)) - np.searchsorted(own, own)
        related, near = np.zeros((sizes[0], related_size + 1), dtype=np.int32), ranks < related_size
        related[own[near], ranks[near]] = others[near]
        for own_id, same in copies:
            related[own_id, -1] = same
        yield Shortlist(common.astype(np.int32), related)


def _readouts(model: Any, dataset: Any, shortlist: Shortlist) -> Iterator[tuple[torch.Tensor, ...]]:
    """For training tokens: what the output layer reads, and its log-sum-exp within the sentence's list and outside."""
    rows = np.random.default_rng(0).permutation(len(dataset))[:_REST_TOKENS]
    pairs = dataset.data.table.take(rows).select(["input_ids", "labels"])
    enough = np.searchsorted(np.cumsum(pairs["labels"].combine_chunks().value_lengths()), _REST_TOKENS) + 1
    pairs = sorted(pairs.slice(0, enough).to_pylist(), key=lambda pair: len(pair["labels"]))
    units: list[torch.Tensor] = []
    with torch.no_grad(), model.lm_head.register_forward_pre_hook(lambda _, inputs: units.append(inputs[0])):
        for start in range(0, len(pairs), 32):
            batch = pairs[start : start + 32]
            ids, labels = (padded([pair[name] for pair in batch], model) for name in ("input_ids", "labels"))
            logits = model(ids, decoder_input_ids=model.prepare_decoder_input_ids_from_labels(labels)).logits
            for pair, read, own in zip(batch, units.pop(), logits, strict=True):
                length, listed = len(pair["labels"]), torch.tensor(sorted(shortlist.of(pair["input_ids"])))
                own = own[:length].float().cpu()
                outside = own.index_fill(1, listed, -1e4).logsumexp(1)
                yield read[:length].float().cpu(), own[:, listed].logsumexp(1), outside


def with_rest(shortlist: Shortlist, model: Any, dataset: Any) -> Shortlist:
    """Fit the rows that stand for the tokens left out, by least squares on the log-probability that they take away."""
    units, listed, outside = map(torch.cat, zip(*_readouts(model, dataset, shortlist), strict=True))
    units, lost = functional.pad(units, (0, 1), value=1.0), functional.softplus(outside - listed)
    layer = torch.cat([model.lm_head.weight, model.lm_head.bias[:, None]], 1).detach().float().cpu()
    others = np.setdiff1d(np.arange(len(layer)), shortlist.common)
    rest = torch.stack([layer[group].mean(0) for group in np.array_split(others, _REST_ROWS)])
    rest[:, -1] += (outside - (units @ rest.T).logsumexp(1)).mean()
    optimizer = torch.optim.Adam([rest.requires_grad_()])
    with torch.enable_grad():
        for step in range(_REST_STEPS):
            optimizer.param_groups[0]["lr"], part = 0.03 * (1 - step / _REST_STEPS), slice(step % 8, None, 8)
            found = functional.softplus((units[part] @ rest.T).logsumexp(1) - listed[part])
            optimizer.zero_grad()
            functional.mse_loss(found, lost[part]).backward()
            optimizer.step()
    return shortlist._replace(rest=rest.detach().numpy())


def can_shortlist(config: Any, validation_pairs: int) -> bool:
    return config.vocab_size >= _FEWEST_WORDS and validation_pairs >= _FEWEST_SENTENCES


def fit_shortlist(dataset: Any, layer: Any, engine: Engine, texts: Sequence[str], model: Any) -> Shortlist | None:
    """The smallest list that has nearly all of the model's translations of `texts`. None if no list would help."""
    config = model.config
    if not can_shortlist(config, len(texts)):
        return None
    sources = [sentence.source.ids for text in texts for sentence in layer.read(text).sentences]
    outputs = [own[0].ids for own in engine.search(sources, every_beam=False)]
    for shortlist in shortlists(dataset, layer.source, layer.target, (config.source_vocab_size, config.vocab_size)):
        lists = list(map(shortlist.of, sources))
        if not lists or (size := sum(map(len, lists)) / len(lists)) > _LARGEST_SHARE * config.vocab_size:
            break
        covered = np.mean([token in own for own, output in zip(lists, outputs, strict=True) for token in output])
        if covered >= _COVERED:
            logger.info(f"Shortlist: {size:.0f} tokens a sentence, with {covered:.2%} of the validation outputs")
            return with_rest(shortlist, model, dataset)
    logger.info("No shortlist covers this model's outputs, so it will search its whole vocabulary")
    return None
