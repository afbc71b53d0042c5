"""Bilinear Lag-Lead EfficientNetB3, doi:10.3389/frai.2026.1934912."""
