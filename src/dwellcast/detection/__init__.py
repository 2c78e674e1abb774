"""Which regions behave strangely, when, and how."""
