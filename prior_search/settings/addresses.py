"""The servers that a study names. A password is split off as it is read, and is never written."""

import re
from typing import Any, NamedTuple, Self
from urllib.parse import quote, unquote, unquote_plus

from pydantic import Field, ModelWrapValidatorHandler, PrivateAttr, ValidationError, model_validator
from pydantic_core import InitErrorDetails

from dagzoo.core.settings import Block, ConfigError, nearest

MAX_LENGTH = 4000
# People type passwords without escapes, so one runs to the last @.
URL = re.compile(
    r"(?P<scheme>[A-Za-z][\w+.-]*://)?(?:(?P<user>[^:/]*)(?::(?P<password>.*))?@)?"
    r"(?P<place>[^?]*)(?:\?(?P<query>.*))?",
    re.DOTALL,
)
SECRET_KEY = re.compile(
    r"pass(?!file)|pwd|secret|token|api.?key|credential|odbc|conninfo|dsn", re.I
)
EXAMPLES = {"optuna": "postgresql://USER@HOST/DATABASE", "mlflow": "http://HOST:5000"}
FORMS = {
    "optuna": r"sqlite:///.+|(?!http|sqlite)[\w+]+://[^:/]*(\[.*\])?(:\d+)?([/?].*)?",
    "mlflow": r"https?://(\[.*\]|[\w.-]+)(:\d+)?(/[^\s?#]*)?",
}


class Address(NamedTuple):
    public: str
    private: str  # what a client connects to
    secrets: tuple[str, ...]

    def __repr__(self) -> str:
        return f"Address({self.public!r})"

    @classmethod
    def parse(cls, text: str, source: str) -> Self:
        """No message quotes the text: in one that cannot be read, any part may be the password."""
        found = URL.fullmatch(text.strip()) if len(text) <= MAX_LENGTH else None
        if found is None:
            raise ConfigError(f"{source} is over {MAX_LENGTH} characters long.")
        scheme, user, password, place, query = (part or "" for part in found.groups())
        if re.search(r"\?.*=", f"{user}:{password}"):
            raise ConfigError(f"{source} is ambiguous: write a password's ? as %3F and @ as %40.")
        scheme = scheme.lower().replace("postgres://", "postgresql://")
        options = [option.partition("=") for option in query.split("&") if option]
        hidden = [option for option in options if not option[1] or SECRET_KEY.search(option[0])]
        secrets = [password, *(value or key for key, _, value in hidden)]
        login = user + f":{quote(unquote(password), safe='')}" * bool(password)
        if scheme.startswith("http"):  # where a token is often given as the user
            secrets, user = [*secrets, "" if password else user], ""

        def join(login: str, options: list[tuple[str, str, str]]) -> str:
            query = "&".join(map("".join, options))
            return scheme + f"{login}@" * bool(login) + place + f"?{query}" * bool(query)

        public = join(user, [option for option in options if option not in hidden])
        return cls(public, join(login, options), tuple(filter(None, secrets)))

    def explain(self, error: BaseException) -> str:
        """The first line of a client's error, with no password in any spelling."""
        text = str(error).replace(self.private, self.public)
        plain = {read(secret) for secret in self.secrets for read in (str, unquote, unquote_plus)}
        for secret in sorted(plain | {quote(x, safe="") for x in plain}, key=len, reverse=True):
            text = text.replace(secret, "***")
        return first_line(text) or type(error).__name__


def first_line(text: str) -> str:
    return text.strip().partition("\n")[0].rstrip(".")[:300]


class Stores(Block):
    """Servers that get a copy of every trial. The study folder stays complete without them."""

    optuna: str | None = Field(None, description=f"A storage URL, as in {EXAMPLES['optuna']}.")
    mlflow: str | None = Field(None, description=f"A tracking server, as in {EXAMPLES['mlflow']}.")
    _addresses: dict[str, Address] = PrivateAttr({})

    @model_validator(mode="wrap")
    @classmethod
    def _split_passwords(cls, data: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(data, dict):
            return handler(data)
        addresses = {name: _read(name, text) for name, text in data.items() if text is not None}
        stores = handler(data | {name: address.public for name, address in addresses.items()})
        stores._addresses = addresses
        return stores

    def address(self, name: str) -> Address | None:
        return self._addresses.get(name)


def _read(name: str, text: object) -> Address:
    try:
        if name not in EXAMPLES:
            raise ConfigError(f"unknown key. Did you mean {nearest(name, [*EXAMPLES])}?")
        if not isinstance(text, str):
            raise ConfigError(f"write one address, like {EXAMPLES[name]}.")
        address = Address.parse(text, "the address")
        if re.fullmatch(FORMS[name], address.public):
            return address
        raise ConfigError(f"not an address like {EXAMPLES[name]}.")
    except ConfigError as error:
        # pydantic would quote the input of any other error.
        fault = InitErrorDetails(
            type="value_error", loc=(str(name),), input="...", ctx={"error": error}
        )
        raise ValidationError.from_exception_data("Stores", [fault]) from None
