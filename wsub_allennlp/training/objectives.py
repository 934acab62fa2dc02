"""How the contextual policy learns from remembered trials."""

import torch
from allennlp.common import Registrable
from wsub_allennlp.modules.scorer import K


class Objective(Registrable):
    default_implementation = "wsub_regression"

    def loss(self, preference: torch.Tensor, gain: torch.Tensor) -> torch.Tensor:
        """For each trial. `preference` is the added candidates' score less the removed ones'."""
        raise NotImplementedError


@Objective.register("wsub_imitation")
class Imitation(Objective):
    """Imitates the better side of each trial, caring as much as the two sides differ."""

    def loss(self, preference: torch.Tensor, gain: torch.Tensor) -> torch.Tensor:
        return gain.abs() * torch.nn.functional.softplus(-gain.sign() * preference * K["temp"])


@Objective.register("wsub_max_margin")
class MaxMargin(Objective):
    """Scores the better side higher by a margin, with slack scaled by the difference."""

    def loss(self, preference: torch.Tensor, gain: torch.Tensor) -> torch.Tensor:
        return gain.abs() * (1 - gain.sign() * preference * K["temp"]).relu()


@Objective.register("wsub_regression")
class Regression(Objective):
    """Predicts the gain itself."""

    def loss(self, preference: torch.Tensor, gain: torch.Tensor) -> torch.Tensor:
        return (preference - gain) ** 2
