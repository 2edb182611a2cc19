"""The pretrained encoder: transformers' model, with packed attention and faster kernels."""
