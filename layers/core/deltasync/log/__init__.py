"""The protocol of docs/internals/protocol.md, over the storage ports: lease, commit, state and reading."""
