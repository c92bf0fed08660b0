"""`.eval` on frames and expressions."""
