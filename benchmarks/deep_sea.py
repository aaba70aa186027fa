"""Does the agent explore deeply? `python -m benchmarks.deep_sea`

DeepSea (Osband and others 2019) is a square grid, descended one row a step. Only going right every time reaches the
treasure, each step right costs a little, and which action is "right" differs from cell to cell.
"""

from itertools import islice

import gymnasium
import numpy as np

from strategies.gym import DEFAULTS, agent_for, episodes
from strategies.settings import EvdSettings

SIZE, EPISODES, SEEDS, PIXELS = 14, 1000, range(5), 8
AGENTS = {
    "default": DEFAULTS,
    "default for markets": EvdSettings(),
    "one-step bonus": DEFAULTS.model_copy(update={"propagate": False}),
    "epsilon-greedy (0.1)": DEFAULTS.model_copy(update={"propagate": False, "bonus": 0, "epsilon": 0.1}),
}


class DeepSea(gymnasium.Env[np.ndarray, int]):
    """With a noisy TV, the cells of the left edge also show fresh random pixels, which no model can predict."""

    def __init__(self, size: int, seed: int, noisy_tv: bool) -> None:
        self.size, self.noisy_tv = size, noisy_tv
        self.right = np.random.default_rng(seed).integers(2, size=(size, size))
        self.observation_space = gymnasium.spaces.Box(0, 1, (size * size + PIXELS,))
        self.action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.row = self.column = 0
        return self._seen(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        right = action == self.right[self.row, self.column]
        reward = right * ((self.column == self.size - 1) - 0.01 / self.size)
        self.row, self.column = self.row + 1, min(max(self.column + (1 if right else -1), 0), self.size - 1)
        return self._seen(), float(reward), self.row == self.size, False, {}

    def _seen(self) -> np.ndarray:
        seen = np.zeros(self.size**2 + PIXELS, np.float32)
        if self.row < self.size:
            seen[self.row * self.size + self.column] = 1
        if self.noisy_tv and self.column == 0:
            seen[-PIXELS:] = self.np_random.random(PIXELS)
        return seen


def first_treasure(settings: EvdSettings, seed: int, noisy_tv: bool) -> int | None:
    """The episode in which it is found."""
    sea = DeepSea(SIZE, seed, noisy_tv)
    returns = islice(episodes(agent_for(sea, settings, seed), sea, seed=seed), EPISODES)
    return next((episode for episode, gain in enumerate(returns, 1) if gain > 0.5), None)


def main() -> None:
    print("| Agent | Noisy TV | Seeds that found it | In episode |\n|---|---|---|---|")
    for name, settings in AGENTS.items():
        for noisy_tv in False, True:
            found = [episode for seed in SEEDS if (episode := first_treasure(settings, seed, noisy_tv))]
            when = ", ".join(map(str, sorted(found)))
            print(f"| {name} | {'yes' if noisy_tv else 'no'} | {len(found)} of {len(SEEDS)} | {when} |", flush=True)


if __name__ == "__main__":
    main()
