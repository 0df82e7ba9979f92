"""Downloader middlewares. Each has one concern, and can be switched off without the others.

A middleware that ends a task raises `TaskEnded` with the verdict. One that has retried the task
or put it back raises `AlreadyHandled`. settings.py has their order.
"""
