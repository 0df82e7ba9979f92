"""The version of the text extraction. It imports no parser."""

# Raise this when the same page gives another text, so that stored pages are processed again.
TEXT_VERSION = 2
