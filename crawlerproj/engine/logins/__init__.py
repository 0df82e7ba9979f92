"""The steps of each kind of login. A crawl and a trial run the same ones."""
