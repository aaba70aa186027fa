"""`telegram`."""

from bot.cli import options


def command(
    config_file: options.ConfigFile = None, overrides: options.Overrides = None, as_json: options.Json = False
) -> None:
    """Answer the owner's Telegram commands until Ctrl+C, whether or not the bot is running.

    `live` does the same for as long as it runs, once telegram.token is set.
    """
    from bot.telegram.listener import listen  # needs the extra, which --help does not

    listen(options.configure(config_file, overrides))
    if as_json:
        options.print_json({})
