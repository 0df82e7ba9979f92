"""HTTP and the browser, without Scrapy."""
