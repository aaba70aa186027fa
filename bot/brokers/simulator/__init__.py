"""A broker that plays history back."""
