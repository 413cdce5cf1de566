"""Sending notices through Apprise. Nothing here touches the store."""
