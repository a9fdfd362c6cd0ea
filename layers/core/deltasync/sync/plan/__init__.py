"""The plan step: turn a request, and then each wave's results, into batches."""
