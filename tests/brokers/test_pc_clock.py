"""The real `live` command trades on while the PC's clock jumps."""

from tests.brokers.markets import DAY, walk
from tests.brokers.running_bot import held, turning_settings, wanted
from tests.live.rig import Command

# The command itself, on a PC whose clock is off by as many seconds as the names of the files in a folder add up to.
SKEWED = """
import datetime, os, sys, time
true_time, folder = time.time, sys.argv.pop(1)
time.time = lambda: true_time() + sum(map(int, os.listdir(folder)))
class Skewed(datetime.datetime):
    now = classmethod(lambda cls, zone=None: cls.fromtimestamp(time.time(), zone))
import apscheduler.schedulers.base, apscheduler.executors.base, bot.cli, bot.live.service
for module in apscheduler.schedulers.base, apscheduler.executors.base, bot.live.service:
    module.datetime = Skewed
sys.exit(bot.cli.main())
"""


def turned(bot):
    with bot.terminal.lock:
        in_position = bot.terminal.lock.wait_for(lambda: held(bot.terminal) == wanted(bot.terminal), 120)
    return in_position and bot.settle()


def test_a_pc_clock_that_jumps_forward_and_back(start_terminal, tmp_path):
    terminal, skews = start_terminal(walk(1300), at=1201), tmp_path / "skews"
    skews.mkdir()
    settings = *turning_settings(tmp_path), "live.settle_seconds=60"
    with Command(terminal, tmp_path, *(word for setting in settings for word in ("--set", setting))) as bot:
        bot.program = "-c", SKEWED, skews
        assert turned(bot.start()), bot.output
        for skew in 5 * DAY, -5 * DAY:
            (skews / str(skew)).touch()
            terminal.wait("positions_get", 2)
            terminal.advance()
            assert turned(bot), bot.output
    assert len(terminal.requests) == 5
