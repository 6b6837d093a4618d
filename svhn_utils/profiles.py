"""What each profile trains. How long it trains stands in the notebooks, in `run.budget`."""

from dataclasses import dataclass

from svhn_utils.errors import InputError


@dataclass(frozen=True)
class Profile:
    name: str
    trains_models: bool = True
    trains_ablations: bool = True

    @property
    def folder_name(self) -> str:
        # The folders named "recorded" are the record itself, which only `make record` writes.
        return self.name if self.trains_models else "illustrated"


PROFILES = (
    Profile("quick", trains_ablations=False),
    Profile("full"),
    Profile("recorded", trains_models=False, trains_ablations=False),
    Profile("tiny", trains_ablations=False),  # for the tests
)


def get_profile(name: str) -> Profile:
    for profile in PROFILES:
        if profile.name == name.strip().lower():
            return profile
    raise InputError(f"{name!r} is not a profile; choose quick, full or recorded")
