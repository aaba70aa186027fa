"""The odds of a prop firm's test."""
