"""A transformers encoder that reads many sequences laid end to end, with no padding."""

import torch
from torch import Tensor, nn
from transformers import AutoModel, PreTrainedConfig

from ecre_models.nn.batches import TokenBatch
from ecre_models.nn.encoder import kernels
from ecre_models.nn.encoder.attention import PACKED
from ecre_models.nn.encoder.families import family_of
from ecre_models.nn.hardware import Hardware


class Encoder(nn.Module):
    """The pretrained part of a network, which turns tokens into vectors."""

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
        self.is_optimized = False

    @property
    def stack(self) -> nn.ModuleList:
        """The transformer layers, lowest first."""
        layers: nn.ModuleList = self.model.get_submodule(self.family.layers)
        return layers

    def forward(self, tokens: TokenBatch, extra_embeddings: Tensor | None = None) -> Tensor:
        """Return the last layer's vectors in fp32, as [tokens, width].

        `extra_embeddings`, [tokens, width], is added to the tokens' own embeddings.
        """
        embeddings = self.model.get_input_embeddings()(tokens.ids)
        if extra_embeddings is not None:
            embeddings = embeddings + extra_embeddings.to(embeddings.dtype)
        is_mixed = self.compute_dtype != embeddings.dtype
        with torch.autocast("cuda" if embeddings.is_cuda else "cpu", self.compute_dtype, is_mixed):
            output = self.run_layers(embeddings, tokens)
        vectors: Tensor = self.dropout(output.float())
        return vectors

    def run_layers(self, embeddings: Tensor, tokens: TokenBatch) -> Tensor:
        """Run transformers' model on the embeddings, from [tokens, width] to the same shape."""
        token_types = {}
        if self._token_types:
            token_types["token_type_ids"] = tokens.types.clamp(max=self._token_types - 1)[None]
        output: Tensor = self.model(
            inputs_embeds=embeddings[None],
            position_ids=tokens.positions[None] + self._first_position,
            boundaries=tokens.boundaries,
            max_tokens=self.max_tokens,
            **token_types,
        ).last_hidden_state[0]
        return output

    def freeze_layers(self, count: int) -> None:
        """Keep the embeddings and the lowest `count` layers out of training."""
        self.model.embeddings.requires_grad_(False)
        self.stack[:count].requires_grad_(False)

    def optimize_for_inference(self, hardware: Hardware) -> None:
        """Give up training and saving, for the hardware's fastest kernels."""
        self.compute_dtype, self.is_optimized = hardware.dtype, True
        # The buffers stay in fp32, or rotary frequencies would lose the far positions.
        for weights in self.model.requires_grad_(False).parameters():
            weights.data = weights.data.to(hardware.dtype)
        for layer in self.stack:
            kernels.speed_up(layer, hardware)
