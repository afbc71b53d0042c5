"""ResNet-50 with multi-scale transformer blocks, doi:10.3390/diagnostics16101574."""
