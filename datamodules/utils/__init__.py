"""What knows nothing of images or models: errors, files, keys, the cache and processes."""
