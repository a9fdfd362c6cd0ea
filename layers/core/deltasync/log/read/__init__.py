"""Reading a stream: its rows, snapshots, history and status."""
