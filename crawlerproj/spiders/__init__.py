"""A spider says what its process works on, reads each response, and chooses the links to follow."""
