"""The private Redis and MongoDB that run under a home when no others are set."""
