"""The profile pass."""
