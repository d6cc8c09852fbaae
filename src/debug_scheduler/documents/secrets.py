"""The one place that knows what a secret looks like, in a configuration, a message or a manifest."""

import base64
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

_HIDDEN = "<hidden>"

# The second form is a password with an unescaped slash, told from a port by not being a number.
_LOGIN = re.compile(r"(?<=//)(?:[^/]*@|[^/:\[]*:(?![0-9]*/).*@)", re.DOTALL)
_LOGIN_IN_TEXT = re.compile(
    r"""://(?:[^\s/:"\[]*:(?:[^\s/"]*@|(?![0-9]*/)[^\s"]{0,200}@)"""
    r"""|(?:(?<=http://)|(?<=https://))[^\s/:"?]+@)"""  # A token may stand in the place of the user.
)
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*-----|\Z)", re.DOTALL)
_PEM_IN_BASE64 = re.compile(r"LS0tLS1CRUdJTi[A-Za-z0-9+/]*(?:\s+[A-Za-z0-9+/]{16,})*=*")
_URL_FIELDS = ("urlprefix", "url")
_ENVIRONMENT = re.compile(r"""\benv\\*["']?\s*:""")

# How the names of secrets end. The words of the second group are also common in sentences.
_PASSWORD = r"pass(?:word|wd|phrase)2?|pwd|(?:api|access|account|secret|private|client|auth)[-_]?key"
_NAME = rf"(?:{_PASSWORD}|secret|token|signature|credentials?)"
_SECRET_FIELD = re.compile(rf"{_NAME}\Z", re.IGNORECASE)
_QUOTED = r"""(?P<quote>\\{0,7}+["'])(?:\\.|.)*?(?:(?P=quote)|$)"""
# A value runs to a blank, or to the next option of a list such as `user=u,password=p,vers=3`.
_VALUE = rf"(?P<secret>{_QUOTED}|(?:(?![,;&][\w.-]+=)\S)+)"
_NO_WORD = r"(?!(?-i:[A-Za-z][a-z]*)[:,.]?(?:\s|$))"
_NAME_SIGNS = "passw passph pwd key secret token signature credential"
# Each pattern follows words, of which a match has at least one. Looking for those first is far cheaper.
_IN_MESSAGES = tuple(
    (signs.split(), re.compile(pattern, re.IGNORECASE))
    for signs, pattern in (
        # Every storage service signs URLs with other parameters, so no query is kept.
        ("?", r"""://(?:(?!://)[^\s"?])*\?(?P<secret>[^\s"]+)"""),
        ("authorization", rf"""authorization\\*["']?\s?[:=]\s?\[?\\*["']?(?:basic|bearer|token) {_VALUE}"""),
        ("bearer", rf"\bbearer {_NO_WORD}(?!\w+=\S){_VALUE}"),
        (f"{_NAME_SIGNS} pass= sig=", rf"(?:{_NAME}|(?<![a-z])(?:pass|sig)|--key)(?:=| = ){_VALUE}"),
        (_NAME_SIGNS, rf"(?<!\S)--?[\w-]{{0,40}}(?:{_NAME}|(?<=--)key) +(?!-){_VALUE}"),
        (_NAME_SIGNS, rf"""{_NAME}\\*["']\s?:\s?\[?(?=\\*["']|\d+[,}}]){_VALUE}"""),
        (_NAME_SIGNS, rf"""(?:{_PASSWORD})(?:: +| -v | (?=\\*["'])){_VALUE}"""),
        (f"{_NAME_SIGNS} authorization", rf"(?:{_NAME}|authorization): +{_NO_WORD}{_VALUE}"),
        (_NAME_SIGNS, rf"(?<![^\s\[{{,])\w{{0,40}}{_NAME}:(?!\s){_VALUE}"),  # Go prints maps and structs so.
        # A refusal may quote a container's environment.
        ("value", rf"""\bname\\*"?: ?\\*"[\w.-]+\\*", ?\\*"?value\\*"?: ?(?P<secret>{_QUOTED})"""),
        # A login with no scheme before it, but not an image with a tag and a digest.
        ("@", r"""(?<![\w.-])[\w.-]+:(?P<secret>[^\s/:@"]{1,200})@(?!sha\d+:)"""),
        ("user= username=", r"\buser(?:name)?=[^\s,%]{1,200}%" + _VALUE),  # CIFS takes a password there too.
        ("eyj", r"(?<![\w-])(?P<secret>(?-i:eyJ)[\w-]+\.[\w-]+\.[\w-]*)"),  # A JSON web token.
    )
)
_SIGNS = frozenset(sign for signs, _ in _IN_MESSAGES for sign in signs)


def public_url(url: str) -> str:
    """The URL without a user name or password."""
    return _LOGIN.sub("", url, count=1)


def public_text(text: str) -> str:
    """Returns any text without the logins of URLs and without private keys."""
    text = _PRIVATE_KEY.sub("", _LOGIN_IN_TEXT.sub("://", text))
    return _PEM_IN_BASE64.sub(lambda found: "" if _encodes_a_key(found[0]) else found[0], text)


def public_message(message: str) -> str:
    """Returns another program's message without whatever looks like a secret.

    Such a message may quote a command line or a request. This hides too much for a configuration, which
    must keep its meaning, and for our own sentences.
    """
    message = public_text(message)
    if present := set(filter(message.lower().__contains__, _SIGNS)):
        for signs, pattern in _IN_MESSAGES:
            if not present.isdisjoint(signs):
                message = pattern.sub(_hide, message)
    return message


def with_public_messages(manifest: dict[str, Any]) -> dict[str, Any]:
    """Returns an Event or another object with `public_message` applied to its message or its status."""
    import msgspec  # Not at the top, since `--help` imports this module.

    if manifest.get("kind") == "Event":
        return dict(_public_messages(manifest))
    # Most objects have no message, and encoding is much faster than walking.
    if b'"message"' in msgspec.json.encode(manifest.get("status")):
        return manifest | {"status": _public_messages(manifest["status"])}
    return manifest


def public_annotations(annotations: Mapping[str, str]) -> dict[str, str]:
    """Returns annotations without the secrets of the messages in them. JSON stays valid."""
    return {key: _public_annotation(text) for key, text in annotations.items()}


def public_pod(pod: dict[str, Any], results: tuple[str, ...]) -> dict[str, Any]:
    """Returns a pod without environment values, commands, arguments and other secrets.

    Annotations that start with one of `results` are never left out.
    """
    metadata = dict(pod["metadata"])
    if "annotations" in metadata:
        metadata["annotations"] = {
            key: text
            for key, text in public_annotations(metadata["annotations"]).items()
            if key.startswith(results) or not (may_hold_environment(key, text) or _SECRET_FIELD.search(key))
        }
    status = {"status": _public_messages(pod["status"])} if "status" in pod else {}
    return pod | {"metadata": metadata, "spec": without_environment(pod["spec"])} | status


def without_environment(value: Any) -> Any:
    """Returns a copy of part of a manifest without what containers and volume drivers are told."""
    if isinstance(value, list):
        return [without_environment(item) for item in value]
    if not isinstance(value, dict):
        return public_text(value) if isinstance(value, str) else value
    copy: dict[str, Any] = {}
    for key, item in value.items():
        # A label may have any of these names, but its value is a text.
        if key in ("env", "httpHeaders") and isinstance(item, list):
            entries = (each for each in item if isinstance(each, dict))
            copy[key] = [{field: each[field] for field in each if field != "value"} for each in entries]
        elif key == "annotations" and isinstance(item, dict):
            copy[key] = {
                name: text for name, text in item.items() if not may_hold_environment(name, str(text))
            }
        elif key not in ("command", "args", "volumeAttributes", "options") or isinstance(item, str):
            copy[key] = without_environment(item)
    return copy


def may_hold_environment(key: str, annotation: str) -> bool:
    """kubectl and other tools keep a copy of the whole manifest in an annotation."""
    return key.endswith("last-applied-configuration") or bool(_ENVIRONMENT.search(annotation))


def public_document(value: Any) -> Any:
    """A copy of parsed YAML or JSON, such as a configuration in any format, without its secrets."""
    if isinstance(value, dict):
        return {
            key: _public_address(key, item) if _is_url(key, item) else public_document(item)
            for key, item in value.items()
            if folded(key) != "keydata"
        }
    if isinstance(value, list | tuple):
        return [public_document(item) for item in value]
    return public_text(value) if isinstance(value, str) else value


def is_secret(key: str, value: object) -> bool:
    """Whether a field is a text of which `public_document` would remove any."""
    return isinstance(value, str) and public_document({key: value}) != {key: value}


def secret_fields(value: Any, path: str = "", key: str = "") -> Iterator[str]:
    """Yields the path of each field of a document that holds a secret, such as `extenders[0].urlPrefix`."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from secret_fields(item, f"{path}.{public_text(str(name))}".removeprefix("."), name)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from secret_fields(item, f"{path}[{index}]", key)
    elif value and is_secret(key, value):
        yield path


def folded(key: object) -> str:
    """The older and the vendor formats spell keys in any case, and Terraform in snake_case."""
    return str(key).replace("_", "").lower()


def _hide(found: re.Match[str]) -> str:
    """Keeps the name before a secret, and the quotes or the punctuation around it."""
    before, secret = found.string[found.start() : found.start("secret")], found["secret"]
    after = found.string[found.end("secret") : found.end()]
    if quote := found.groupdict().get("quote"):
        return f"{before}{quote}{_HIDDEN}{quote}{after}"
    bare = secret.rstrip("\\\"':,;.)]}")
    return f"{before}{_HIDDEN}{secret[len(bare) :]}{after}" if bare else found[0]


def _public_messages(value: Any) -> Any:
    if isinstance(value, dict):
        return {
            key: public_message(item)
            if key == "message" and isinstance(item, str)
            else _public_messages(item)
            for key, item in value.items()
        }
    return [_public_messages(item) for item in value] if isinstance(value, list) else value


def _public_annotation(text: str) -> str:
    """In JSON each string is judged alone, since a node or a plugin may have a name such as `token`."""
    if (public := public_message(text)) == text:
        return text
    try:
        if not isinstance(json.loads(text), dict | list):
            return public
    except (ValueError, RecursionError):
        return public

    def public_string(found: re.Match[str]) -> str:
        public = _public_annotation(string := json.loads(found[0]))
        return found[0] if public == string else json.dumps(public)

    return re.sub(r'"(?:[^"\\]|\\.)*+"', public_string, text)


def _is_url(key: object, value: object) -> bool:
    return folded(key) in _URL_FIELDS and isinstance(value, str)


def _public_address(key: object, url: str) -> str:
    """A plugin's URL may need its query. The verb follows an extender's, so a query there is for a token."""
    return public_message(public_url(url)) if folded(key) == "urlprefix" else public_url(url)


def _encodes_a_key(encoded: str) -> bool:
    letters = "".join(encoded.split()).rstrip("=")
    return b"PRIVATE KEY-----" in base64.b64decode(letters[: len(letters) // 4 * 4])
