"""The chain of trust: the root key grants a signing key, which signs releases and orders.

A device knows only the root's public key. Every signed message carries the grant of the key that
signed it, so a unit follows any number of missed rotations with the first message that it gets.
Once it has seen a grant, it refuses the keys of all earlier epochs. Keys are Ed25519, in hex.

Nothing here touches the disk, the network or the clock.
"""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, TypeVar

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from edge.errors import InputError

Hex32 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]

NO_KEY = "this device trusts nobody: its device.yaml has no fleet.root_key"


class RefusedError(InputError):
    """`reason` is one word for programs: edge.formats.updates lists them."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class Message(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Statement(Message):
    """What can be signed. Its purpose is signed with it, so one kind never passes for another."""

    PURPOSE: ClassVar[str]


class Grant(Statement):
    PURPOSE = "grant"

    epoch: int = Field(ge=1)
    key: Hex32


class Sealed(Message):
    """A statement's JSON, exactly as it was signed."""

    text: str
    signature: Annotated[str, Field(pattern=r"^[0-9a-f]{128}$")]


class Signed(Sealed):
    grant: Sealed


AnyStatement = TypeVar("AnyStatement", bound=Statement)
AnyMessage = TypeVar("AnyMessage", bound=Message)


@dataclass(frozen=True)
class Signer:
    key: Ed25519PrivateKey
    grant: Sealed

    @property
    def epoch(self) -> int:
        return Grant.model_validate_json(self.grant.text).epoch

    def sign(self, statement: Statement) -> Signed:
        return Signed(**seal(statement, self.key).model_dump(), grant=self.grant)


def public_key(key: Ed25519PrivateKey) -> str:
    return key.public_key().public_bytes_raw().hex()


def seal(statement: Statement, key: Ed25519PrivateKey) -> Sealed:
    text = statement.model_dump_json(exclude_defaults=True)
    return Sealed(text=text, signature=key.sign(_signed_bytes(type(statement), text)).hex())


def verify(
    given: Any, kind: type[AnyStatement], root_key: str | None, known: Grant | None
) -> tuple[AnyStatement, Grant]:
    """The statement in a `Signed`'s JSON, and its key's grant. Raises RefusedError.

    `known` is the newest grant seen so far. The caller keeps the one that is returned.
    """
    if root_key is None:
        raise RefusedError("no_key", NO_KEY)
    try:
        signed = Signed.model_validate(given)
    except ValidationError:
        raise RefusedError("unsigned", f"the {kind.PURPOSE} is not signed") from None
    if not _is_sealed(signed.grant, Grant, root_key):
        raise RefusedError("wrong_key", f"the {kind.PURPOSE} is signed by another fleet's key")
    grant = parse(Grant, signed.grant.text)
    if known and grant != known and grant.epoch <= known.epoch:
        raise RefusedError(
            "retired_key",
            f"the {kind.PURPOSE} is signed by a retired key; sign it with key {known.epoch}",
        )
    if not _is_sealed(signed, kind, grant.key):
        raise RefusedError("altered", f"the {kind.PURPOSE} does not match its signature")
    return parse(kind, signed.text), grant


def parse(kind: type[AnyMessage], given: Any) -> AnyMessage:
    """From JSON text or from its values. Raises RefusedError."""
    try:
        read = kind.model_validate_json if isinstance(given, str | bytes) else kind.model_validate
        return read(given)
    except ValidationError as error:
        detail = error.errors()[0]
        where = ".".join(map(str, (kind.__name__.lower(), *detail["loc"])))
        problem = detail["msg"].removeprefix("Value error, ")
        raise RefusedError("malformed", f"{where}: {problem}") from None


def _is_sealed(sealed: Sealed, kind: type[Statement], key: str) -> bool:
    signature, content = bytes.fromhex(sealed.signature), _signed_bytes(kind, sealed.text)
    try:
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(key)).verify(signature, content)
    except InvalidSignature:
        return False
    return True


def _signed_bytes(kind: type[Statement], text: str) -> bytes:
    return f"perch {kind.PURPOSE} 1\n{text}".encode(errors="surrogatepass")
