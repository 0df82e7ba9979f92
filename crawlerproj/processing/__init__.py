"""The processor: from changed pages to text, entities, a search index, a feed and webhooks."""
