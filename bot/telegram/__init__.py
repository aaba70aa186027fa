"""Commands from the owner's phone. It needs the `telegram` extra, and runs in a process of its own."""

from importlib.util import find_spec

from kernels.errors import UserError

if not (find_spec("telegram") and find_spec("matplotlib")):
    raise UserError('Commands by Telegram need two more libraries: run pip install ".[telegram]".')
