"""The shape of a Q-learner with an ensemble: its net, and where everything lies for learn.cl."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kernels.device import Tuning
from kernels.errors import UserError
from kernels.layers import Layer, Quantiles, stack
from kernels.net import MOST_FLOATS, Matrix, Net, calls, whole

FORBIDDEN = 1e30
"""The toll of an action that may not be taken."""


@dataclass(frozen=True)
class Design:
    """All that the kernels are compiled for."""

    inputs: int
    token: int
    actions: int
    layers: Sequence[Layer | Quantiles]
    embedding: int | None = None
    """The number of the layer that the ensemble predicts; left out, the last before the head."""
    first_layer: int = 1
    batch: int = 32
    agents: int = 1
    members: int = 5
    member_size: int = 200
    one_member: bool = False
    bootstrap: bool = False
    double: bool = True
    propagate: bool = False


class QNet:
    def __init__(self, design: Design, tuning: Tuning, cores: int) -> None:
        self.design, lanes = design, tuning.lanes
        self.tiles = whole(design.batch, lanes)
        self.net = net = Net(design.inputs, design.token, lanes, self.tiles * lanes)
        self.constants: dict[str, object] = {}
        self.embedded = embedded = self._add_layers()
        self.taught = 1 if design.one_member else design.members

        hidden, actions, samples = design.member_size, design.actions, net.samples
        in_pitch, out_pitch = net.pitch(embedded + 1), net.pitch(embedded)
        self.member = Net(0, 1)
        """Only its weights' places: ensemble.cl has its own steps."""
        first = Matrix(0, (embedded + 1, hidden), (1, in_pitch), 0.0, (embedded + 1) ** -0.5)
        self.member.claim("first", first, hidden * in_pitch, 0)
        second = Matrix(
            self.member.genes, (actions * (hidden + 1), embedded), (out_pitch, 1), 0.0, (hidden + 1) ** -0.5
        )
        self.member.claim("second", second, actions * (hidden + 1) * out_pitch, 0)
        # Parts of the Q-network about as large as a member's work keep the cores evenly busy.
        self.parts = int(np.clip(round(net.multiplies / self.member.genes), 1, 2 * cores))

        self.used = 2 * design.inputs + 2 + actions * (2 + actions)
        """The floats of a transition, without those that fill it up to whole vectors."""
        self.transition = net.pitch(self.used)
        self.brain = self._places(
            planes=4 * net.genes, members=design.members * 3 * self.member.genes, gauges=2 + design.members
        )
        desk = self._places(
            tapes=4 * net.rows * lanes, doubts=actions * lanes, losses=lanes, drawn=samples, own=lanes,
            copies=lanes * self.transition + lanes,
            room=(hidden + 1 + design.members * actions * out_pitch) * lanes + in_pitch,
        )  # fmt: skip
        lesson = self._places(
            by_input=embedded * samples, by_sample=samples * in_pitch, goals=samples * out_pitch, places=samples,
            starts=actions + 1,
        )  # fmt: skip
        room = samples * (2 * hidden + 3 + out_pitch) + embedded * lanes
        self.work = self._places(
            desks=self.tiles * desk, notes=net.notes * lanes, lesson=lesson, rooms=self.taught * room
        )
        if max(self.brain, self.work) > 4 * MOST_FLOATS:
            raise UserError(f"The agent is too large: it needs {4 * (self.brain + self.work) / 2**30:,.1f} GB.")

        self.constants |= net.constants() | {
            "vectors": 1, "samples": samples, "batch": design.batch, "actions": actions, "double": design.double,
            "members": design.members, "taught": self.taught, "parts": self.parts, "bootstrap": design.bootstrap,
            "hidden": hidden, "embedded": embedded, "in_pitch": in_pitch, "out_pitch": out_pitch,
            "member_genes": self.member.genes, "member_room": room, "transition": self.transition, "brain": self.brain,
            "desk": desk, "work": self.work, "forbidden": f"{FORBIDDEN / 2}f",
            "forward": calls(net.steps, forward="tape, weights"),
            "forward_one": calls(net.steps, forward_one="tape, weights"),
            "backward": calls(reversed(net.steps), backward="tape, delta, weights, notes, tile"),
            "descend": calls(net.steps, descend="adam, weights, notes, part, PARTS"),
        }  # fmt: skip
        self.files = [*net.files(), "ensemble", "goals", "learn"]
        self.members_at = 4 * net.genes
        self.gauges_at = self.members_at + design.members * 3 * self.member.genes

    def _add_layers(self) -> int:
        """Returns the size of the embedding."""
        design, net = self.design, self.net
        body = [layer for layer in design.layers if not isinstance(layer, Quantiles)]
        head = design.layers[len(body) :]
        if len(head) > 1 or list(design.layers[: len(body)]) != body:
            number = next(
                n for n, layer in enumerate(design.layers, design.first_layer) if isinstance(layer, Quantiles)
            )
            raise UserError(f"Layer {number} (fqf) does not fit: it must be the last.")
        spans = stack(net, body, design.first_layer)
        place = len(body) if design.embedding is None else design.embedding - design.first_layer + 1
        if not 0 <= place <= len(body):
            raise UserError(f"Layer {design.embedding} cannot be the embedding: no such layer comes before the head.")
        if head and isinstance(head[0], Quantiles):
            values, quantiles, odds = head[0].head(net, spans[-1], design.actions)
            self.constants |= {"quantiles": quantiles.at, "odds": odds.at, "slices": odds.size}
        else:
            values = net.affine("output", spans[-1], design.actions, "none")
        if design.propagate:
            # If this head shaped the embedding, the ensemble would chase a moving target and never come to agree.
            hidden = net.affine("outlook", spans[place]._replace(learnt=False), design.member_size, "leaky_relu")
            self.constants["promises"] = net.affine("promise", hidden, design.actions, "none").at
        self.constants |= {"values": values.at, "embedding": spans[place].at}
        return spans[place].size

    def _places(self, **sizes: int) -> int:
        """Lays these areas end to end, in whole vectors, as the constants NAME_AT. Returns the floats in all."""
        end = 0
        for name, size in sizes.items():
            self.constants[f"{name}_at"] = end
            end += self.net.pitch(size)
        return end
