"""This HTTP client is hand-written for speed, for the address rule and for lenient parsing.

It costs less for each page than Twisted's or aiohttp's client, checks the address that it really
connects to, and accepts the faulty headers that browsers accept.
"""
