"""The trained DUAC slice model that ships with Tandem.

Its metadata holds the `tandem train` command that reproduces it.
"""

from importlib import resources


def shipped_model() -> bytes:
    """Return the safetensors file, which `core.slicing.model.Model.from_bytes` reads."""
    return (resources.files(__package__) / "duac.safetensors").read_bytes()
