"""The run folder: its format, its key and its reader. Nothing here imports torch."""
