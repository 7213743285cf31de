"""The models: their specifications, their estimands, and the choice among them."""
