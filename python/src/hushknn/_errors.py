"""The exceptions, and which of them each of the servers' error codes becomes."""

from collections.abc import Sequence
from typing import Any

import pandas as pd


class HushknnWarning(UserWarning):
    """Something that the commands would print as a note."""


class HushknnError(Exception):
    """The base of all the errors here."""

    code: str | None = None
    """The server's code, if the error is the server's."""

    retry_after: int | None = None
    """The seconds until the same call could succeed, if the server said."""

    answers: pd.DataFrame | None = None
    """The results of the rows that were done before the failure, if any were."""

    _results: Sequence[Any] = ()  # those that came with the failure of one request


class BadRequestError(HushknnError, ValueError):
    """An argument is wrong, or does not suit this server."""


class BadRowsError(HushknnError, ValueError):
    """A column is absent, or a cell is bad."""


class UnknownIDError(HushknnError, LookupError):
    """No row of the vault has one of the ids."""


class AccessError(HushknnError):
    """The server does not admit the caller, or did not show that it is the right one."""


class BudgetError(HushknnError):
    """Too little of today's budget is left."""


class QuotaError(BudgetError):
    """Too little of the token's quota is left."""


class SchemaChangedError(HushknnError):
    """The federation has other columns, classes or output now. The next call uses the new ones."""


class UnavailableError(HushknnError):
    """The server is out of reach, stopping or busy. Trying again costs nothing twice."""


class MissingSiteError(UnavailableError):
    """A site that is needed is not connected."""


class OutcomeUnknownError(HushknnError):
    """Some rows may have been charged for, or written, but no result came back."""


class ServerError(HushknnError):
    """A site or the vault's store failed, or the reply was not hushknn's."""


class SimulationError(HushknnError):
    """The local federation did not start, or has stopped."""


BY_CODE: dict[str, type[HushknnError]] = {
    "bad_request": BadRequestError,
    "bad_rows": BadRowsError,
    "too_large": BadRowsError,
    "unknown_id": UnknownIDError,
    "unauthorized": AccessError,
    "forbidden": AccessError,
    "not_asker": AccessError,
    "read_only": AccessError,
    "budget": BudgetError,
    "quota": QuotaError,
    "schema_changed": SchemaChangedError,
    "unavailable": UnavailableError,
    "busy": UnavailableError,
    "too_slow": UnavailableError,
    "missing_site": MissingSiteError,
    "outcome_unknown": OutcomeUnknownError,
}
