"""What makes two things the same: URLs, canonical JSON, hashes and ids.

All of it is part of the stored format.
"""
