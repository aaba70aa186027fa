"""The settings of the two learners, and the presets that give the published recipes."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from kernels.layers import Activation, Attention, Convolution, Dense, Layer, Normalisation, Quantiles
from kernels.settings import Settings

Share = Annotated[float, Field(ge=0, le=1)]
Factor = Annotated[float, Field(ge=0, le=1e6)]
Rate = Annotated[float, Field(gt=0, le=1)]


class Screen(Settings):
    """As the first layer, finds what foretells the training bars' moves, and passes on its forecast."""

    kind: Literal["screen"] = "screen"
    size: int = Field(16, ge=2, le=64)
    """The most effects."""


class LearnerSettings(Settings):
    ARTICLE: ClassVar[dict[str, Any]]
    SCREENED: ClassVar[dict[str, Any]]
    """The defaults behind a screen, where a few inputs and rewards without noise are soon learnt."""

    preset: Literal["default", "article"] = "default"
    window: int = Field(24, ge=1, le=500)
    features: Literal["scaled", "raw"] = "scaled"
    position_code: bool = False
    layers: tuple[Any, ...]
    holdout: float = Field(0.2, ge=0, le=0.9)
    """The share of the bars that is held back for proof: with a screen each such share in turn, else the last.
    With 0 it trades unproven."""
    min_t: float = 2.0
    """The t-statistic of its net profit there that counts as proof."""
    inputs: Path | None = None
    """A Python file whose `features(bars)` gives the screen more to look at."""

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: Any) -> Any:
        return cls.ARTICLE | values if isinstance(values, dict) and values.get("preset") == "article" else values

    @model_validator(mode="after")
    def _screen_comes_first(self) -> Self:
        for number, layer in enumerate(self.layers[1:], 2):
            if isinstance(layer, Screen):
                raise ValueError(f"layer {number} (screen) must be the first")
        if self.inputs and not self.screen:
            raise ValueError("inputs are read by the screen, so it must be the first of the layers")
        return self

    def for_training(self) -> Self:
        lighter = {key: value for key, value in self.SCREENED.items() if key not in self.model_fields_set}
        return self.model_copy(update=lighter) if self.screen else self

    @property
    def screen(self) -> Screen | None:
        return self.layers[0] if self.layers and isinstance(self.layers[0], Screen) else None

    @property
    def net_layers(self) -> tuple[Any, ...]:
        """Those that run on the device."""
        return self.layers[1:] if self.screen else self.layers

    @property
    def first_net_layer(self) -> int:
        return 2 if self.screen else 1


_UNSCALED = {"window": 20, "features": "raw", "position_code": True, "holdout": 0.0}


class GeneticSettings(LearnerSettings):
    ARTICLE = _UNSCALED | {
        "layers": (
            Convolution(window=24, step=12, filters=6, activation="sigmoid"),
            *(Convolution(window=window, filters=2, activation="sigmoid") for window in (2, 3, 3)),
            *[Dense(size=1000, activation="sigmoid")] * 2,
        ),
        "output": "sigmoid", "population": 50, "generations": 1000, "patience": 0, "reward": "article",
        "risk_aversion": 0.0, "sampled": True, "elite": 0, "mutation": 0.01, "nudge": 0.0,
    }  # fmt: skip

    SCREENED: ClassVar = {"patience": 10}

    layers: tuple[Annotated[Screen | Layer, Field(discriminator="kind")], ...] = Field(
        (Screen(), Dense(size=8)), max_length=32
    )
    output: Activation = "none"
    population: int = Field(256, ge=2, le=16_384)
    generations: int = Field(200, ge=1, le=100_000)
    patience: int = Field(60, ge=0)
    reward: Literal["profit", "article"] = "profit"
    risk_aversion: Factor = 1.0
    sampled: bool = False
    elite: int = Field(1, ge=0)
    mutation: Factor = 0.1
    nudge: Factor = 1.0
    start_from: Path | None = None

    @model_validator(mode="after")
    def _elite_leaves_room(self) -> Self:
        if self.elite >= self.population:
            raise ValueError("the elite must be smaller than the population")
        return self


class EvdSettings(LearnerSettings):
    ARTICLE = _UNSCALED | {
        "layers": (
            Normalisation(),
            Convolution(window=6, step=3, filters=6, activation="leaky_relu"),
            Dense(size=100, activation="sigmoid"),
            Convolution(window=4, step=2, filters=8, activation="leaky_relu"),
            Dense(size=100),
            Attention(token_size=5, heads=4, key_size=8, depth=2, keep=0.3),
            Quantiles(quantiles=32),
        ),
        "initialisation": "plain", "embedding_layer": 5, "actions": "stacking", "account": "article",
        "reward": "balance", "agents": 1,
        "member_size": 200, "one_member": True, "bootstrap": False, "propagate": False, "bonus": 1.0,
        "buffer": 1000, "min_buffer": 100, "batch": 1, "updates_per_bar": 100 / 24, "discount": 0.3, "double": False,
        "target": "passes", "learning_rate": 3e-4, "member_learning_rate": 3e-4, "settling": 0.0, "weight_decay": 0.0,
    }  # fmt: skip

    SCREENED: ClassVar = {"passes": 1, "member_size": 16, "updates_per_bar": 0.5}

    layers: tuple[Annotated[Screen | Layer | Quantiles, Field(discriminator="kind")], ...] = Field(
        (Screen(), Dense(size=32)), max_length=32
    )
    initialisation: Literal["fitted", "plain"] = "fitted"
    embedding_layer: int | None = None
    actions: Literal["sides", "stacking"] = "sides"
    account: Literal["ratios", "article", "none"] = "ratios"
    reward: Literal["every_action", "equity", "balance"] = "every_action"
    agents: int = Field(2, ge=1, le=64)
    passes: int = Field(2, ge=1, le=10_000)

    members: int = Field(5, ge=2, le=64)
    member_size: int = Field(64, ge=1, le=4096)
    member_learning_rate: Rate = 3e-3
    one_member: bool = False
    bootstrap: bool = True
    propagate: bool = True
    reach: float = Field(0.95, ge=0, lt=1)
    bonus: Factor = 1.0
    epsilon: Share = 0.0

    buffer: int = Field(50_000, ge=1, le=10_000_000)
    min_buffer: int = Field(100, ge=1)
    batch: int = Field(32, ge=1, le=4096)
    updates_per_bar: float = Field(1.0, gt=0, le=1000)
    discount: Share = 0.9
    double: bool = True
    target: Literal["soft", "passes"] = "soft"
    target_rate: Rate = 0.01
    learning_rate: Rate = 2e-3
    settling: Share = 2e-4
    weight_decay: Share = 0.0

    explore: bool = False
    keep_learning: bool = True
    caution: Factor = 0.0
    """Stay out when the disagreement is over this many times the usual; 0 never does."""

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.reward == "every_action" and self.actions == "stacking":
            raise ValueError('stacking actions need the reward "equity" or "balance"')
        if self.min_buffer > self.buffer:
            raise ValueError("min_buffer is more than the buffer holds, so nothing would be learnt")
        return self
