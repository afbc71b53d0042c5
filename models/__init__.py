"""Batches to logits: one package per paper, the controls, and what they share."""
