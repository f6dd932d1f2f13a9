"""Encoders, pooling, fusion and losses. Tensors in, tensors out."""
