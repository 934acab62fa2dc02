"""The options that every service has."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from wsub_allennlp.core.errors import InputError

_Count = Annotated[int, Field(ge=0)]
_Size = Annotated[int, Field(ge=1)]
_Amount = Annotated[float, Field(ge=0)]
_Positive = Annotated[float, Field(gt=0)]
#: AllenNLP turns the word "None" in a config into `None`.
Label = Annotated[str, BeforeValidator(str)]


class ClientOptions(BaseModel):
    """`None` means no limit in the budget, and elsewhere the adapter's own value."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    max_queries: _Count | None = None
    max_usd: _Amount | None = None
    #: Dollars per billing unit.
    price: _Positive | None = None
    paid: bool | None = None

    label_map: dict[str, str | None] = {}
    #: The user's labels.
    known_labels: list[Label] = []

    batch_size: _Size | None = None
    max_size: _Size | None = None
    concurrency: _Size | None = None
    calls_per_second: _Positive | None = None
    retries: _Count = 5
    #: Seconds before the first retry.
    backoff: _Amount = 0.25

    #: If false, answers are kept in memory only.
    cache: bool = True
    #: Joins the cache key. Change it when the service changes behind the same address.
    version: str | int | None = None

    @classmethod
    def among(cls, config: Mapping[str, Any]) -> Self:
        """Those of a service's flat options that are the client's."""
        try:
            return cls(**{name: config[name] for name in config.keys() & cls.model_fields.keys()})
        except ValidationError as error:
            raise wrong_value(error.errors()[0]["loc"][0], error) from None


def wrong_value(name: object, error: ValidationError) -> InputError:
    return InputError(f"The service option {name} is wrong: {error.errors()[0]['msg']}.")
