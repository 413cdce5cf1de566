"""One function for each thing that a person does. Actions own the transactions and the clock."""
