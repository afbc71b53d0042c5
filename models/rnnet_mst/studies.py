"""What this paper's tables measure beyond the common metrics."""

MEASUREMENTS = {"heat_in_lesion_attention": "Share of attention in the lesion"}
