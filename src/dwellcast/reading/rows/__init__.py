"""The rules for all rows: how they are typed, which are kept, and whether they are a panel or sales."""
