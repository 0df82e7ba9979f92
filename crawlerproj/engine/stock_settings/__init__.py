"""Scrapy's own settings. Each that a user gives is obeyed, or named in one warning."""

from crawlerproj.engine.stock_settings.option_settings import options_from_settings

__all__ = ["options_from_settings"]
