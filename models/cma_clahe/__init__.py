"""CLAHE tuned by CMA-ES before a pretrained backbone."""
