"""Operations on crawlers, shared by the commands, the API and the client. None loads Scrapy."""
