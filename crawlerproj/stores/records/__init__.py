"""The durable record of all crawls, in MongoDB and the content store."""
