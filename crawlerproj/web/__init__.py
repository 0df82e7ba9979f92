"""The HTTP API, and the server of the console's files."""
