"""The stage step: fetch a batch, compare it with the state, and stage what differs."""
