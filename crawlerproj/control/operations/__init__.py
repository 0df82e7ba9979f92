"""What can be done with crawlers. Every way in calls these, and none of them loads Scrapy."""
