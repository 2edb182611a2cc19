"""The peer on ONNX Runtime, with that library's fusions for BERT. It has no bf16 on a CPU."""

import onnxruntime
import torch
from onnxruntime.transformers.optimizer import optimize_model
from torch import Tensor, nn
from transformers import BertModel

from benchmarks.speed.ways import Case, InProcess, padded
from ecre_models.nn.hardware import Hardware

_INPUTS = ["embeddings", "types", "mask"]


class _Exported(nn.Module):
    def __init__(self, model: BertModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, embeddings: Tensor, types: Tensor, mask: Tensor) -> Tensor:
        bias = (1.0 - mask[:, None, None, :].float()) * -10_000.0
        vectors = self.model.embeddings(inputs_embeds=embeddings, token_type_ids=types)
        return self.model.encoder(vectors, attention_mask=bias)[0]


class OnnxPeer(InProcess):
    def __init__(self, case: Case) -> None:
        extractor = padded(case, Hardware.choose("cpu", "fp32"))
        encoder, file = extractor.network.encoder, str(case.scratch / "encoder.onnx")
        encoder.model.set_attn_implementation("eager")
        mask = torch.ones(2, 8, dtype=torch.long)
        torch.onnx.export(
            _Exported(encoder.model).eval(),
            (torch.zeros(2, 8, encoder.width), mask.clone(), mask),
            file,
            input_names=_INPUTS,
            dynamic_axes={name: {0: "sequences", 1: "tokens"} for name in _INPUTS},
            dynamo=False,
        )
        heads = encoder.config.num_attention_heads
        optimize_model(file, "bert", heads, encoder.width).save_model_to_file(file)
        del encoder.model.encoder

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
        encoder.padded = lambda *inputs: torch.from_numpy(
            session.run(None, {n: x.numpy() for n, x in zip(_INPUTS, inputs, strict=True)})[0]
        )
        super().__init__(case, extractor)
