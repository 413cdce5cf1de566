"""Measures `payne explain` on a real model. Run it with `make eval`."""
