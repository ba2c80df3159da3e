"""Aligned PER (ITU-T X.691) through pycrate.

pycrate keeps each value and its bit offsets in objects that the whole process shares, and leaves
them as they are when it raises. Every use of it goes through this module.
"""

import io
import logging
import threading
from typing import Any

from pycrate_asn1c import asnproc
from pycrate_asn1c.generator import PycrateGenerator
from pycrate_asn1rt.asnobj import ASN1Obj
from pycrate_asn1rt.codecs import ASN1CodecPER

from tandem_ric.core.messages import Cause, RefusalError

AsnType = Any  # a pycrate object, which has no annotations

_lock = threading.Lock()
ASN1Obj._SILENT = True  # or each unknown extension in a peer's message would be logged
logging.getLogger("pycrate.asn1c").setLevel(logging.WARNING)  # its compiler logs each step


def encode(asn_type: AsnType, value: Any) -> bytes:
    """Encode a value in pycrate's notation, or raise `ValueError` if the type has no such value."""
    with _lock:
        try:
            return bytes(asn_type.to_aper(value))
        except Exception as error:
            ASN1CodecPER._off.clear()
            raise ValueError(f"not a valid {asn_type._name}: {error}") from error


def decode(asn_type: AsnType, data: bytes) -> Any:
    """Decode into pycrate's notation, or raise `RefusalError`."""
    with _lock:
        try:
            asn_type.from_aper(data)
            return asn_type.get_val()
        except Exception as error:  # damaged input raises built-in errors as well as pycrate's
            ASN1CodecPER._off.clear()
            detail = f"{len(data)} bytes are not a valid {asn_type._name}"
            raise RefusalError(Cause.TRANSFER_SYNTAX_ERROR, detail) from error


def with_length(octets: bytes) -> bytes:
    """Prefix a length determinant (X.691, 11.9), or raise `ValueError` if it needs fragments."""
    if len(octets) >= 0x4000:
        raise ValueError(f"{len(octets)} bytes are too many")
    return (
        len(octets).to_bytes() if len(octets) < 0x80 else (0x8000 | len(octets)).to_bytes(2)
    ) + octets


def read_with_length(data: bytes, at: int) -> tuple[bytes, int]:
    """Undo `with_length` from octet `at`, and return also where it ends. May raise `IndexError`."""
    start = at + (2 if data[at] & 0x80 else 1)
    end = start + (int.from_bytes(data[at:start]) & 0x7FFF)
    if end > len(data):
        raise IndexError
    return data[start:end], end


def compile_module(text: str, name: str) -> Any:
    """Compile the ASN.1 module with this name into a class that has its types as attributes."""
    with _lock:
        asnproc.GLOBAL.clear()
        asnproc.compile_text(text)
        # Its constructor would write the code to a file, and the disk may be read-only.
        generator = PycrateGenerator.__new__(PycrateGenerator)
        generator.fd, generator.indent = io.StringIO(), 0
        generator.gen()
        namespace: dict[str, Any] = {}
        exec(generator.fd.getvalue(), namespace)
    return namespace[name.replace("-", "_")]
