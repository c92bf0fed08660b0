"""The sweep: rows sorted by score, and the positives and negatives at each distinct one."""
