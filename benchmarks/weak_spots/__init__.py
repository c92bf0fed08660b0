"""How well and how fast `weak_spots` finds planted faults, beside pysubgroup."""
