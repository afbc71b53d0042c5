"""Batches to logits: a package a paper, the controls, and what they share."""
