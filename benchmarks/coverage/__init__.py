"""How often default intervals hold the truth, and default tests err, on simulated designs. See docs/inference.md."""
