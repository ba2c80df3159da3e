"""The stored record of which slice models were published and activated."""

from typing import Any

from pydantic import BaseModel

from tandem_ric.interfaces.sdl.records import Record

INDEX = "index"
SHIPPED = 0


def model_key(version: int) -> str:
    return f"model/{version}"


class Release(BaseModel):
    """A published slice model. Versions count from 1; 0 is the shipped model."""

    version: int
    sha256: str
    published_by: str
    published_at: str
    metadata: dict[str, Any]


class ModelIndex(Record):
    """What was published, and the versions activated, newest last. With none, the shipped one.

    Attributes:
        activated_at: When a model was last activated or rolled back.
    """

    releases: list[Release] = []
    activated: list[int] = []
    activated_at: str = ""

    @property
    def active(self) -> int:
        return self.activated[-1] if self.activated else SHIPPED

    def merged(self, other: ModelIndex) -> ModelIndex:
        """Return this index, with the releases that only `other` has under the next versions.

        The activations are those that changed last.
        """
        merged = self.model_copy(deep=True)
        versions = {(r.sha256, r.published_at): r.version for r in self.releases}
        renumbered = {}
        for release in other.releases:
            version = versions.get((release.sha256, release.published_at))
            if version is None:
                version = len(merged.releases) + 1
                merged.releases.append(release.model_copy(update={"version": version}))
            renumbered[release.version] = version
        if other.activated_at > self.activated_at:
            merged.activated = [renumbered.get(version, SHIPPED) for version in other.activated]
            merged.activated_at = other.activated_at
        return merged
