"""The finance scenario and its stories. The company, its teams and its tables are fictional."""
