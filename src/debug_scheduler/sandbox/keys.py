"""Throwaway keys and certificates for servers on loopback."""

import datetime
import ipaddress
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from debug_scheduler.sandbox.workspace import LOOPBACK

_AUTHORITY = "debug-scheduler sandbox"
_SIGNS_CERTIFICATES = x509.KeyUsage(
    digital_signature=True, key_cert_sign=True, crl_sign=False, content_commitment=False,
    key_encipherment=False, data_encipherment=False, key_agreement=False,
    encipher_only=False, decipher_only=False,
)  # fmt: skip


def write_keys(folder: Path) -> None:
    """Write ca.crt, server.crt, server.key and service-account.key. The authority's key is not kept."""
    authority, server, service_account = (ec.generate_private_key(ec.SECP256R1()) for _ in range(3))
    names = [x509.IPAddress(ipaddress.ip_address(LOOPBACK)), x509.DNSName("localhost")]
    certificates = {
        "ca.crt": _certificate(_AUTHORITY, authority, authority)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(_SIGNS_CERTIFICATES, critical=True),
        "server.crt": _certificate("localhost", server, authority)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False),
    }
    pem = serialization.Encoding.PEM
    for name, unsigned in certificates.items():
        (folder / name).write_bytes(unsigned.sign(authority, hashes.SHA256()).public_bytes(pem))
    for name, key in (("server.key", server), ("service-account.key", service_account)):
        form = serialization.PrivateFormat.TraditionalOpenSSL
        (folder / name).write_bytes(key.private_bytes(pem, form, serialization.NoEncryption()))


def _certificate(
    subject: str, key: ec.EllipticCurvePrivateKey, authority: ec.EllipticCurvePrivateKey
) -> x509.CertificateBuilder:
    now = datetime.datetime.now(datetime.UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, subject)]))
        .issuer_name(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, _AUTHORITY)]))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - datetime.timedelta(days=1))
        .not_valid_after(now + datetime.timedelta(days=365))
        # Python 3.13 and later refuse a chain without the key identifiers.
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(
            x509.AuthorityKeyIdentifier.from_issuer_public_key(authority.public_key()), critical=False
        )
    )
