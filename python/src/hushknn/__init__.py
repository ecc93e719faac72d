"""Nearest-neighbour answers from a hushknn federation or vault, through their HTTP APIs.

    with hushknn.simulate([north, south, west], label="risk") as model:
        model.predict(queries)
"""

from ._errors import (
    AccessError,
    BadRequestError,
    BadRowsError,
    BudgetError,
    HushknnError,
    HushknnWarning,
    MissingSiteError,
    OutcomeUnknownError,
    QuotaError,
    SchemaChangedError,
    ServerError,
    SimulationError,
    UnavailableError,
    UnknownIDError,
)
from ._estimators import FederatedClassifier, FederatedRegressor
from ._simulate import Simulation, simulate
from ._vault import Vault

__all__ = [
    "AccessError",
    "BadRequestError",
    "BadRowsError",
    "BudgetError",
    "FederatedClassifier",
    "FederatedRegressor",
    "HushknnError",
    "HushknnWarning",
    "MissingSiteError",
    "OutcomeUnknownError",
    "QuotaError",
    "SchemaChangedError",
    "ServerError",
    "Simulation",
    "SimulationError",
    "UnavailableError",
    "UnknownIDError",
    "Vault",
    "simulate",
]
