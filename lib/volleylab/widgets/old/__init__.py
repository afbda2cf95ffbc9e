"""The earlier panel base, until the last page has moved."""
