"""Alerts: digests of commits and reports of trouble, and the targets that they are sent to."""
