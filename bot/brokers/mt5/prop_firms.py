"""A prop firm's accounts call themselves demo accounts, but a fee and a payout ride on them."""

import re

_FIRMS = re.compile(
    r"ftmo|funded|funding|five ?percent|the ?5 ?(%|ers)|\be8\b|e8 ?markets|alpha ?capital|\bacg|maven|finotive"
    r"|city ?traders|blue ?guardian|lux ?trading|audacity|fxify|brightfunded|the ?trading ?pit|\bttp\b|hola ?prime"
    r"|for ?traders|think ?capital|\bprop(\b|rietary| ?firm| ?trad)",
    re.IGNORECASE,
)


def is_prop_firm(server: str, company: str) -> bool:
    return bool(_FIRMS.search(f"{server} {company}"))
