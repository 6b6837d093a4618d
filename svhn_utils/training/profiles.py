"""How long each profile trains, and at what rates."""

from dataclasses import dataclass, replace

from svhn_utils.errors import InputError


@dataclass(frozen=True)
class Phase:
    name: str
    epochs: int
    rate: float  # the peak; it warms up to this, then falls on a cosine
    frozen: bool = False  # the layer named "backbone" neither learns nor updates its statistics


@dataclass(frozen=True)
class Profile:
    name: str
    crop_size: int
    photo_size: int  # V1's input
    v1_phases: tuple[Phase, ...]
    v2_phases: tuple[Phase, ...]
    v3_phases: tuple[Phase, ...]
    ablation_epochs: int
    reader_epochs: int  # V4's data is endless, so an epoch is just `v4_steps` batches
    locator_epochs: int
    v4_steps: int
    study_share: float  # of the epochs that a companion study asks for; it gets at least one
    trains_models: bool = True
    trains_ablations: bool = True


def _three_phases(heads: int, whole: int, polish: int) -> tuple[Phase, ...]:
    return (
        Phase("heads", heads, 3e-3, frozen=True),
        # Far above the usual fine-tuning rate: ImageNet features need rebuilding to read digits.
        Phase("whole network", whole, 1.5e-3),
        Phase("polish", polish, 2e-5),
    )


FULL = Profile(
    name="full",
    crop_size=96,
    photo_size=64,
    v1_phases=(Phase("training", 15, 2e-3),),
    v2_phases=(Phase("heads", 6, 3e-3, frozen=True),),
    v3_phases=_three_phases(1, 14, 1),
    ablation_epochs=2,
    reader_epochs=40,
    locator_epochs=24,
    v4_steps=1000,
    study_share=1,
)
QUICK = replace(
    FULL,
    name="quick",
    crop_size=64,
    photo_size=48,
    v1_phases=(Phase("training", 4, 2e-3),),
    v2_phases=(Phase("heads", 2, 3e-3, frozen=True),),
    v3_phases=_three_phases(1, 3, 1),
    reader_epochs=5,
    locator_epochs=4,
    v4_steps=300,
    study_share=0.04,
    trains_ablations=False,
)
RECORDED = replace(FULL, name="recorded", trains_models=False, trains_ablations=False)
TINY = replace(  # for the tests
    FULL,
    name="tiny",
    crop_size=32,
    photo_size=32,
    v1_phases=(Phase("training", 2, 2e-3),),
    v2_phases=(Phase("heads", 1, 3e-3, frozen=True),),
    v3_phases=_three_phases(1, 1, 1),
    ablation_epochs=1,
    reader_epochs=2,
    locator_epochs=2,
    v4_steps=10,
    study_share=0,
)
PROFILES = {profile.name: profile for profile in (QUICK, FULL, RECORDED, TINY)}


def get_profile(name: str) -> Profile:
    try:
        return PROFILES[name.strip().lower()]
    except KeyError:
        raise InputError(f"{name!r} is not a profile; choose quick, full or recorded") from None
