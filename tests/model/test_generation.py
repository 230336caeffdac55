import itertools

import pytest
import torch
from transformers import GenerationConfig, LogitsProcessorList, SuppressTokensLogitsProcessor, TextIteratorStreamer

from hf_rnnsearch import train_tokenizer
from hf_rnnsearch.model.generation import CACHE_NAME
from tests.helpers import END, EVERY_OPTION, PAD, START, model_for, option_id, random_ids, random_model, through_end

IDS = random_ids([6, 2, 4])
DETAILS = {"return_dict_in_generate": True, "output_scores": True}


def log_probability(model, source, tokens):
    logits = model(source[None], decoder_input_ids=torch.tensor([[START, *tokens[:-1]]])).logits[0]
    return logits.log_softmax(1)[range(len(tokens)), tokens].sum().item()


def never_ending(**options):
    model = random_model(**options)
    model.lm_head.bias.data[[PAD, END]] = -100
    return model


@pytest.mark.parametrize("options", EVERY_OPTION, ids=option_id)
def test_cached_beams_equal_uncached_and_teacher_forced(options):
    model = random_model(**options)
    search = {
        "num_beams": 4,
        "num_return_sequences": 4,
        "length_penalty": 0.0,
        "max_new_tokens": 7,
        "min_new_tokens": 3,
    }
    cached, uncached = (model.generate(IDS, use_cache=use, **search, **DETAILS) for use in (True, False))
    assert (cached.beam_indices[:, 1:4].diff() != 0).any(), "the beams must swap rank for this to test anything"
    assert torch.equal(cached.sequences, uncached.sequences)
    for index, (row, score) in enumerate(zip(cached.sequences, cached.sequences_scores, strict=True)):
        assert score.item() == pytest.approx(log_probability(model, IDS[index // 4], through_end(row)), abs=1e-4)


def test_a_wide_beam_finds_what_enumeration_finds():
    model, symbols = random_model(seed=3, vocab_size=7), (4, 5, 6)
    outputs = [[*body, END] for n in range(4) for body in itertools.product(symbols, repeat=n)]
    outputs += map(list, itertools.product(symbols, repeat=4))
    outputs.sort(key=lambda tokens: -log_probability(model, IDS[0], tokens))
    search = {"num_beams": 121, "num_return_sequences": 10, "max_new_tokens": 4, "length_penalty": 0.0}
    found = model.generate(IDS[:1], suppress_tokens=[0, 1, 3], early_stopping="never", **search)
    assert [through_end(row) for row in found] == outputs[:10]


def test_beam_attentions_equal_a_teacher_forced_pass():
    model = random_model()
    found = model.generate(IDS[:1], num_beams=3, num_return_sequences=3, output_attentions=True, **DETAILS)
    for row, slots in zip(found.sequences, found.beam_indices, strict=True):
        tokens = through_end(row)
        gathered = torch.stack([found.cross_attentions[i][0][slots[i], 0, 0] for i in range(len(tokens))])
        forced = model(IDS[:1], decoder_input_ids=row[None, : len(tokens)], output_attentions=True).cross_attentions[0][
            0, 0
        ]
        torch.testing.assert_close(gathered, forced)


def test_each_step_reads_one_token_and_the_source_is_read_once():
    model, widths, keys = never_ending(), [], []
    model.decoder.embedding.register_forward_hook(lambda _, inputs, __: widths.append(inputs[0].shape[1]))
    model.decoder.attention.key.register_forward_hook(lambda *_: keys.append(1))
    model.generate(IDS, num_beams=2, max_new_tokens=9)
    assert widths == [1] * 9 and keys == [1]


@pytest.mark.parametrize("search", [{}, {"num_beams": 3}, {"do_sample": True, "num_return_sequences": 2}])
@pytest.mark.parametrize("as_config", [False, True])
def test_each_output_is_bounded_by_its_own_source(search, as_config):
    options = {"generation_config": GenerationConfig(**search)} if as_config else search
    found = never_ending(max_length_ratio=2.0).generate(random_ids([45, 1]), **options)[:, 1:]
    lengths = ((found != PAD) & (found != END)).sum(1).view(2, -1)
    assert lengths[0].unique().tolist() == [100] and lengths[1].unique().tolist() == [12]


def test_a_length_argument_replaces_the_bound():
    model, short = never_ending(), random_ids([1])
    assert model.generate(short, max_new_tokens=50).shape[1] == 51
    assert model.generate(short, max_length=20).shape[1] == 20
    assert model.generate(short, min_new_tokens=30).shape[1] > 30
    assert model.generate(short, decoder_input_ids=torch.tensor([[START] + [5] * 20])).shape[1] == 21 + 13
    model.generation_config.max_length = 20
    assert model.generate(short).shape[1] == 20


def test_continuing_from_a_cache_equals_one_run():
    model = never_ending()
    first = model.generate(IDS, max_new_tokens=3, return_dict_in_generate=True)
    rest = model.generate(IDS, decoder_input_ids=first.sequences, max_new_tokens=4, **{CACHE_NAME: first[CACHE_NAME]})
    assert torch.equal(rest, model.generate(IDS, max_new_tokens=7))


def test_other_forms_of_the_source_give_the_same_output():
    model = never_ending()
    expected, encoded = model.generate(IDS, num_beams=2), model.get_encoder()(IDS)
    for _ in range(2):  # the caller's encoder output must survive a call
        assert torch.equal(model.generate(encoder_outputs=encoded, num_beams=2), expected)
    embedded = model.get_input_embeddings()(IDS)
    assert torch.equal(model.generate(inputs_embeds=embedded, attention_mask=(IDS != 0).long(), num_beams=2), expected)


def test_sampling_follows_the_models_distribution():
    model = random_model()
    torch.manual_seed(0)
    drawn = model.generate(IDS[:1], do_sample=True, top_k=0, num_return_sequences=4000, max_new_tokens=1)[:, 1]
    expected = model(IDS[:1], decoder_input_ids=torch.tensor([[START]])).logits[0, 0].softmax(0)
    assert (drawn.bincount(minlength=19) / 4000 - expected).abs().max() < 0.03


def test_streamers_and_logits_processors(tokenizer):
    model, ids = model_for(tokenizer), tokenizer("one two", return_tensors="pt").input_ids
    banned = [END, model.generate(ids)[0, 1].item()]
    streamer, processors = (
        TextIteratorStreamer(tokenizer, skip_special_tokens=True),
        [SuppressTokensLogitsProcessor(banned)],
    )
    found = model.generate(ids, streamer=streamer, logits_processor=LogitsProcessorList(processors))[0]
    assert not set(banned) & set(found[1:].tolist())
    assert "".join(streamer) == tokenizer.decode(found, skip_special_tokens=True)


@pytest.mark.parametrize(
    "mode",
    [
        {"assistant_model": random_model(seed=1)},
        {"prompt_lookup_num_tokens": 3},
        {"guidance_scale": 2.0},
        {"cache_implementation": "static"},
    ],
    ids=lambda mode: next(iter(mode)),
)
def test_modes_that_cannot_work_are_refused(mode):
    with pytest.raises(ValueError, match=r"only supports|cannot generate"):
        random_model().generate(IDS[:1], **mode)


@pytest.mark.parametrize("beams", [1, 3])
@pytest.mark.parametrize("with_mask", [False, True])
@pytest.mark.parametrize(
    "prefixes",
    [[[5, 6, 7], [8, 0, 0]], [[5, 6, 7], [0, 0, 8]], [[1, 5, 6], [0, 1, 8]], [[0, 1, 5], [0, 0, 1]]],
    ids=str,
)
def test_forced_prefixes_of_unequal_length_give_in_a_batch_what_they_give_alone(prefixes, with_mask, beams):
    model, ids, prefixes = random_model(step_order="update_first"), random_ids([5, 3]), torch.tensor(prefixes)
    options = {"num_beams": beams, "max_new_tokens": 5, "min_new_tokens": 5}
    mask = {"decoder_attention_mask": (prefixes != 0).long()} if with_mask else {}
    together = model.generate(ids, decoder_input_ids=prefixes, **mask, **options)
    for source, prefix, row in zip(ids, prefixes, together, strict=True):
        alone = model.generate(source[None], decoder_input_ids=prefix[prefix != 0][None], **options)
        assert row[-5:].tolist() == alone[0, -5:].tolist()


def test_a_text_streamer_gets_the_capitals():
    text = "Tom and NASA saw an iPod (Tom's) in Saint-Évry."
    tokenizer = train_tokenizer([text], [text], case_marks=True, joiners=True)
    wanted, streamer = (
        tokenizer(text_target=text)["input_ids"],
        TextIteratorStreamer(tokenizer, skip_special_tokens=True),
    )
    forced = {"prefix_allowed_tokens_fn": lambda _, ids: [wanted[len(ids) - 1]], "max_new_tokens": 99}
    model_for(tokenizer).generate(random_ids([3], words=6), streamer=streamer, **forced)
    parts = list(streamer)
    assert "".join(parts) == text and "Tom" in parts
