"""What this paper's tables measure beyond the common metrics."""

MEASUREMENTS = {"fid": "FID"}
INCOMPARABLE = {"fid": "FID depends on its feature network"}
