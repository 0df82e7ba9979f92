"""Reads one URL with the manners of a crawl, but with no servers and no Scrapy engine."""
