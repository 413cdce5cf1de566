"""A model that investigates and explains. It is given a value, and can change nothing."""
