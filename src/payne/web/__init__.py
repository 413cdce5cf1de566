"""The web app and the JSON API: parse a request, call one action, render its result."""
