"""One `lightning fit`: the LightningCLI, and the run folder that it leaves."""
