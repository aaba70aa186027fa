"""The Broker port and its implementations."""
