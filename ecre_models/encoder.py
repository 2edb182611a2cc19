"""A transformers encoder that reads many sequences laid end to end, with no padding."""

from collections.abc import Sequence
from itertools import accumulate, chain

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from transformers import AutoModel, PreTrainedConfig

from ecre_models import kernels
from ecre_models.attention import PACKED, Boundaries
from ecre_models.families import family_of
from ecre_models.hardware import Hardware
from ecre_models.packing import Prompt, places


class Encoder(nn.Module):
    def __init__(self, config: PreTrainedConfig) -> None:
        super().__init__()
        self.config, self.family = config, family_of(config.model_type)
        self.model = AutoModel.from_config(
            config, dtype=torch.float32, attn_implementation=PACKED, **self.family.options
        )
        self.width: int = config.hidden_size
        self._first_position = config.pad_token_id + 1 if self.family.counts_from_padding else 0
        self.max_tokens: int = config.max_position_embeddings - self._first_position
        self._token_types: int = getattr(config, "type_vocab_size", 0)
        self.dropout = nn.Dropout(getattr(config, self.family.dropout))
        self.compute_dtype = torch.float32
        self.is_frozen, self.tokens_read = False, 0

    @property
    def stack(self) -> nn.ModuleList:
        layers: nn.ModuleList = self.model.get_submodule(self.family.layers)
        return layers

    def forward(self, prompts: Sequence[Prompt], marks: Tensor | None = None) -> Tensor:
        """The last layer's vectors in fp32, [tokens, width].

        `marks`, [tokens, width], is added to the tokens' embeddings.
        """
        lengths = [len(prompt.token_ids) for prompt in prompts]
        owners, positions = places(lengths)
        ids = np.fromiter(chain.from_iterable(prompt.token_ids for prompt in prompts), int)
        types = positions >= np.array([prompt.first_part for prompt in prompts])[owners]
        tokens = self.tensor(
            [ids, types * (self._token_types > 1), positions + self._first_position]
        )
        self.tokens_read += len(ids)

        embeddings = self.model.get_input_embeddings()(tokens[0])
        if marks is not None:
            embeddings = embeddings + marks.to(embeddings.dtype)
        is_mixed = self.compute_dtype != embeddings.dtype
        with torch.autocast("cuda" if tokens.is_cuda else "cpu", self.compute_dtype, is_mixed):
            output = self.layers(embeddings, tokens[1], tokens[2], lengths)
        vectors: Tensor = self.dropout(output.float())
        return vectors

    def layers(
        self, embeddings: Tensor, types: Tensor, positions: Tensor, lengths: list[int]
    ) -> Tensor:
        """[tokens, width] and two of [tokens], to [tokens, width]."""
        offsets = self.tensor([0, *accumulate(lengths)]).int()
        output: Tensor = self.model(
            inputs_embeds=embeddings.unsqueeze(0),
            position_ids=positions.unsqueeze(0),
            boundaries=Boundaries(lengths, offsets, self.max_tokens),
            **{"token_type_ids": types.unsqueeze(0)} if self._token_types else {},
        ).last_hidden_state[0]
        return output

    def tensor(self, integers: ArrayLike) -> Tensor:
        """On the encoder's device. A copy to a GPU joins its queue, and is not waited for."""
        values = torch.from_numpy(np.array(integers, np.int64))
        device = self.model.get_input_embeddings().weight.device
        if device.type == "cuda":
            values = values.pin_memory()
        return values.to(device, non_blocking=True)

    def freeze(self, hardware: Hardware) -> None:
        """Give up training and saving, for the hardware's fastest kernels."""
        self.compute_dtype, self.is_frozen = hardware.dtype, True
        # Not the buffers: rotary frequencies would lose the far positions in half precision.
        for weights in self.model.requires_grad_(False).parameters():
            weights.data = weights.data.to(hardware.dtype)
        for layer in self.stack:
            kernels.speed_up(layer, hardware)
