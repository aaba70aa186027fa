"""The live service: the owner's controls, status, alerts and the audit."""
