"""The pretrained KAN: what fifty years of other markets say of the next five."""
