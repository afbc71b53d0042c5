"""How models train: phases, stages, callbacks, checkpoints and hardware tuning."""
