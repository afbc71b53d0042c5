"""A linear model on the frozen features of any timm backbone."""
