"""Decision rules that meet a stated ratio, fitted from counts alone."""
