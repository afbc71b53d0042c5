"""The report's figures: their data, their drawing and their folder."""
