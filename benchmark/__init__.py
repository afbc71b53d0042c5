"""The command line, sweeps, scoring and reports."""
