"""Which column is what: in a publisher's file, or in anyone's own table."""
