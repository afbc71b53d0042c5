"""EfficientNet-B3 with SE and residual refinement, and G-RAN, doi:10.3390/medicina61112036."""
