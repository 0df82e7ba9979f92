"""HTTP without Scrapy: connections under the address rule, the proxy, and lenient framing."""
