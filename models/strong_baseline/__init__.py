"""A small network, fused with a few measurements of the lesion. It belongs to no paper."""
