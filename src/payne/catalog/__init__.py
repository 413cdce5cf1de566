"""DataHub: a few batched primitives, and one gatherer that turns their answers into evidence."""
