"""Small, healthy programs, as the tutorials of their libraries would have them."""
