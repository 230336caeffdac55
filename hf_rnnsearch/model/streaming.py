"""Streams the output of a model with case marks."""

import unicodedata
from typing import Any

import torch
from torch import Tensor
from transformers.generation.streamers import BaseStreamer

from .text_layer import apply_marks


class WholeWords(BaseStreamer):
    """Holds a word's tokens back from a text streamer until the word ends, since its capital is marked after it."""

    def __init__(self, streamer: Any) -> None:
        self.streamer, self.held, self.has_prompt = streamer, list[int](), False

    def put(self, value: Tensor) -> None:
        if not self.has_prompt or value.numel() != 1:
            self.has_prompt = True
            self.streamer.put(value)
            return
        first = (self.streamer.tokenizer.convert_ids_to_tokens(int(value)) or " ")[0]
        is_case_mark = not apply_marks(first)
        if not (first.islower() or is_case_mark or unicodedata.category(first).startswith("M")):
            self._release()
        self.held.append(int(value))

    def end(self) -> None:
        self._release()
        self.streamer.end()

    def _release(self) -> None:
        if self.held:
            self.streamer.put(torch.tensor(self.held))
        self.held = []
