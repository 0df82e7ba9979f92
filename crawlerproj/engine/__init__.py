"""Scrapy's downloader and extensions, and every use of Scrapy's private API."""
