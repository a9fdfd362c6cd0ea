"""How a source signs in."""

from typing import Literal

from pydantic import Field, field_validator

from deltasync.identity import urls
from deltasync.model.base import Input


class OAuth(Input):
    """The client credentials grant of OAuth 2.0."""

    type: Literal["oauth2"]
    token_url: str
    client_id: str = Field(min_length=1, description="It may hold ${secret:NAME}.")
    client_secret: str = Field(
        min_length=1,
        repr=False,
        description="${secret:NAME}, bound to the hosts of both `tokenUrl` and the source.",
    )
    scope: str | None = Field(None, description="The scopes to ask for, separated by spaces.")
    audience: str | None = Field(None, description="The API's name, if the provider wants one.")

    @field_validator("token_url")
    @classmethod
    def _check_token_url(cls, text: str) -> str:
        url = urls.normalize(text)
        if not url.startswith(("http://", "https://")):
            raise ValueError("must be an http or https URL")
        return url
