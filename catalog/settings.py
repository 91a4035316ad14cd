"""The `CATALOG_…` environment variables."""

from datetime import timedelta
from decimal import Decimal
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from catalog.options import bulk_grades, duration, names
from catalog.pricing.errors import BadInput
from catalog.records import Grade, Rules


def _from_text(read: Any) -> BeforeValidator:
    return BeforeValidator(lambda value: read(value) if isinstance(value, str) else value)


Names = Annotated[tuple[str, ...], NoDecode, _from_text(names)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CATALOG_", env_ignore_empty=True, frozen=True)

    database_url: str = Field(default="sqlite:///catalog.db", repr=False)
    sources: Names = ()  # all
    hosts: Names = ()  # all
    sync_every: Annotated[timedelta, _from_text(duration), Field(ge=timedelta(seconds=1))] = timedelta(hours=6)
    source_timeout: Annotated[timedelta | None, _from_text(duration)] = None
    threshold: Decimal = Field(default=Decimal("0.25"), ge=0, le=1)
    follow: bool = True
    auto_approve: Annotated[tuple[Grade, ...], NoDecode, _from_text(bulk_grades)] = ()
    public_reads: bool | None = None  # None: local requests only
    webhook_url: SecretStr | None = None
    demo: bool = False  # set by `catalog serve --demo`, so that every answer says that its prices are samples

    @property
    def rules(self) -> Rules:
        return Rules(self.threshold, self.follow)

    @classmethod
    def load(cls) -> "Settings":
        try:
            return cls()
        except ValidationError as error:
            problems = (
                f"CATALOG_{str(problem['loc'][0]).upper()}: {problem['msg'].removeprefix('Value error, ')}"
                for problem in error.errors()
            )
            raise BadInput("; ".join(problems)) from None
