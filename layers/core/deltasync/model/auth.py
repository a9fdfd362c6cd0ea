"""How a source signs in."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from deltasync.identity import urls
from deltasync.model.base import Input


class OAuth(Input):
    """The client credentials grant of OAuth 2.0."""

    type: Literal["oauth2"]
    token_url: Annotated[str, AfterValidator(urls.normalize)]
    client_id: str = Field(min_length=1, description="It may hold ${secret:NAME}.")
    client_secret: str = Field(
        min_length=1,
        repr=False,
        description="${secret:NAME}, bound to the hosts of both `tokenUrl` and the source.",
    )
    scope: str | None = Field(None, description="The scopes to ask for, separated by spaces.")
    audience: str | None = Field(None, description="The API's name, if the provider wants one.")
