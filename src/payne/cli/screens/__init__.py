"""Results as a person reads them. Text from a catalog or a user is never markup."""
