"""The one cycle: decide, entry rules, sizing, plan, execute, account and limits. No disk and no wording."""
