"""Sentence mode, which reads prose one sentence at a time with either model."""
