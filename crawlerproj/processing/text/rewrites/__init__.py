"""The rules by which `browser_view` rewrites a tree, one file for each kind of markup."""
