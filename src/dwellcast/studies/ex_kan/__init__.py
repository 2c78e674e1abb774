"""The experiments of the EX-KAN paper (Le et al., 2026, sections 4 and 5)."""
