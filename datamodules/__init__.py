"""Files on disk to batches: sources, splits, the image cache and the shared DataModule."""
