"""The dashboard: one local page that shows the journal and calls the controls."""
