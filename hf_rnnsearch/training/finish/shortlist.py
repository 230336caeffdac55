"""Learns a shortlist from the corpus, and fits its size to what the model writes."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from ...data.encoding import target_counts
from ...engines.shortlist import Shortlist, can_shortlist
from ...model.padding import padded
from ...text.marks import JOINER, RESERVED
from ...text.tokens import SPACE, UNKNOWN, Vocabulary
from ..scoring import fast_translator
from .partners import SampledLinks

logger = logging.getLogger(__name__)

# How many of the commonest tokens, and how many for each source token. The first size that covers enough is taken.
_SIZES = ((100, 10), (200, 15), (300, 25), (400, 40), (600, 60), (1000, 100), (2000, 100), (3000, 100))
_COVERED = 0.992  # of the tokens of the model's own translations
_LARGEST_SHARE = 0.4  # of the vocabulary in a sentence's list, beyond which the list saves too little
_SENTENCES = 1000  # of validation, whose outputs must be covered
_REST_ROWS, _REST_TOKENS, _REST_STEPS = 32, 16_000, 300


def shortlists(links: SampledLinks, source: Vocabulary, target: Vocabulary) -> Iterator[Shortlist]:
    """One of each size."""
    frequencies, sizes, table = target_counts(links.dataset, links.sizes[1]), links.sizes, links.table
    ids = target.tokenizer.get_vocab()
    # Slots and case marks, and the digits and signs in which a span is spelled out, are always at hand.
    always = [id for token, id in ids.items() if id <= UNKNOWN or not RESERVED.isdisjoint(token.lstrip(SPACE)[:1])]
    always += [
        id
        for token, id in ids.items()
        if len(bare := token.strip(SPACE + JOINER)) <= 1 and bare.isascii() and not bare.isalpha()
    ]
    order = np.lexsort((-table.links, table.sources))
    sources, targets = table.sources[order], table.targets[order]
    copies = [(id, ids[token]) for token, id in source.tokenizer.get_vocab().items() if token in ids]
    for common_size, related_size in _SIZES:
        common = np.union1d(always, np.argsort(-frequencies, kind="stable")[:common_size])
        rare = ~np.isin(targets, common)
        linked, others = sources[rare], targets[rare]
        ranks = np.arange(len(linked)) - np.searchsorted(linked, linked)
        related, near = np.zeros((sizes[0], related_size + 1), dtype=np.int32), ranks < related_size
        related[linked[near], ranks[near]] = others[near]
        for source_id, same in copies:
            related[source_id, -1] = same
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
            for pair, read, row in zip(batch, units.pop(), logits, strict=True):
                length, listed = len(pair["labels"]), torch.tensor(sorted(shortlist.of(pair["input_ids"])))
                row = row[:length].float().cpu()
                outside = row.index_fill(1, listed, -1e4).logsumexp(1)
                yield read[:length].float().cpu(), row[:, listed].logsumexp(1), outside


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


def fit_shortlist(model: Any, tokenizer: Any, links: SampledLinks, texts: Sequence[str]) -> Shortlist | None:
    """The smallest list that has nearly all of the model's translations of `texts`. None if no list would help."""
    if not can_shortlist((config := model.config).vocab_size, len(texts)):
        return None
    greedy = fast_translator(model, tokenizer, num_beams=1)
    layer = greedy.text_layer
    sources = [sentence.source.ids for text in texts[:_SENTENCES] for sentence in layer.read(text).sentences]
    outputs = [best.ids for best, *_ in greedy.backend.search(sources, every_beam=False)]
    for shortlist in shortlists(links, layer.source, layer.target):
        lists = list(map(shortlist.of, sources))
        if not lists or (size := sum(map(len, lists)) / len(lists)) > _LARGEST_SHARE * config.vocab_size:
            break
        covered = np.mean([token in listed for listed, output in zip(lists, outputs, strict=True) for token in output])
        if covered >= _COVERED:
            logger.info(f"Shortlist: {size:.0f} tokens a sentence, with {covered:.2%} of the validation outputs")
            return with_rest(shortlist, model, links.dataset)
    logger.info("No shortlist covers this model's outputs, so it will search its whole vocabulary")
    return None
