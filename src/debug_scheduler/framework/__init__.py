"""What plugins implement and what an attempt returns."""
