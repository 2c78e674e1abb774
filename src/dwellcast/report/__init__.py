"""Charts and pages, drawn from finished results."""
