"""Panel, Sales, the calendar and the simulator."""
