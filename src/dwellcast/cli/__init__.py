"""The command: parses arguments, calls the verbs, prints."""
