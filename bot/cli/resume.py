"""`resume`."""

from bot.cli import options
from bot.live import answers, controls


def command(
    symbol: options.OneSymbol = None,
    config_file: options.ConfigFile = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Lift a pause or a halt. The limit that caused a halt then counts anew from the present equity.

    With a symbol, only that symbol's own pause is lifted.
    """
    outcome = controls.resume(options.configure(config_file, overrides), symbol)
    for remark in answers.resume_remarks(outcome):
        options.say(remark)
    if as_json:
        options.print_json({"lifted": outcome.lifted, "running": outcome.running})
    else:
        print(answers.resumed(outcome))
