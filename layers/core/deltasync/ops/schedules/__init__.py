"""The schedules of a deployed stack."""
