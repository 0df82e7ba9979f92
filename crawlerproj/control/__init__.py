"""What is done to crawlers and executions: on request, on a timer, and from operators' files."""
