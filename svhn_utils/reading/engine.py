"""From pixels to candidate numbers with the evidence for each, whatever runs the networks."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from svhn_utils.images import PADDING, Box, Pixels, crop, crop_number
from svhn_utils.reading import strips
from svhn_utils.reading.locate import FLOOR, SMALL, Proposal, propose
from svhn_utils.reading.stored import Network
from svhn_utils.reading.strips import Floats

SURE = 0.9  # a reading less likely than this gets a second look


@dataclass
class Candidate:
    text: str
    box: Box
    probability: float  # the reader's own
    columns: Floats
    evidence: dict[str, float] = field(default_factory=dict)  # what its confidence is made from


def log_odds(probability: float) -> float:
    return math.log((probability + 1e-4) / (1 - min(probability, 1) + 1e-4))


def confidence(evidence: dict[str, float], calibration: dict[str, Any]) -> float:
    """A logistic regression, fitted on validation photos."""
    weights = calibration["weights"]
    total = calibration["bias"] + sum(weight * evidence[name] for name, weight in weights.items())
    return 1 / (1 + math.exp(-total))


def is_close_up(pixels: Pixels) -> bool:
    return bool(pixels.shape[0] * pixels.shape[1] < SMALL)


def read_crop(reader: Network, pixels: Pixels, second_look: bool = True) -> Candidate | None:
    """Read a picture that is one number with a little margin."""
    height, width = pixels.shape[:2]
    views = [pixels, strips.on_its_side(pixels)] if height > strips.TALL * width else [pixels]
    best = None
    for view in views:
        looks = [reader(strips.to_strip(view)[None])[0]]
        text = strips.best_text(looks[0])
        probability = strips.text_probability(looks[0], text)
        if second_look and probability < SURE:
            looks += _other_looks(reader, view)
            texts = {strips.best_text(look) for look in looks}
            votes = {
                t: [strips.text_probability(look, t) for look in looks] for t in sorted(texts) if t
            }
            text = max(votes, key=lambda text: sum(votes[text]), default="")
            probability = sum(votes.get(text, [])) / len(looks)
        if text.strip("-") and (best is None or probability > best.probability):
            nothing = sum(math.prod(look[:, 0].tolist()) for look in looks) / len(looks)
            evidence = {"reading": log_odds(probability), "nothing": nothing}
            best = Candidate(text, Box(0, 0, width, height), probability, looks[0], evidence)
        if best and best.probability > SURE:
            break
    return best


def read_photo(locator: Network, reader: Network, pixels: Pixels) -> list[Candidate]:
    """Every distinct reading of every box that the locator proposes."""
    height, width = pixels.shape[:2]
    groups: list[list[tuple[Proposal, Candidate]]] = []
    close_up, least = is_close_up(pixels), 0.0
    proposals = propose(locator, pixels, 7 if close_up else 32)
    for proposal in proposals:
        if proposal.score < least:
            break
        rivals = [
            other.score
            for other in proposals
            if touches(other.box, proposal.box) and not frames(other.box, proposal.box)
        ]
        if proposal.score < 0.4 * max(rivals):
            continue
        leading = proposal.score == max(rivals) and proposal.score > 2 * FLOOR
        if candidate := _read_box(reader, pixels, proposal.box, leading):
            if candidate.probability > SURE:  # with a number in hand, long shots are let go
                plain = close_up and len(candidate.text) > 1  # a lone digit may be a plaque
                least = max(least, proposal.score * (0.7 if plain else 0.45))
            same = (
                g
                for g in groups
                if g[0][1].text == candidate.text and touches(g[0][1].box, candidate.box)
            )
            if group := next(same, None):
                group.append((proposal, candidate))
            else:
                groups.append([(proposal, candidate)])

    votes = [sum(p.support * p.score * c.probability for p, c in group) for group in groups]
    for group, own in zip(groups, votes, strict=True):
        proposal, candidate = group[0]
        nearby = [
            (other[0][1].text, vote)
            for other, vote in zip(groups, votes, strict=True)
            if other is not group
            and touches(other[0][1].box, candidate.box)
            and not _is_plaque(other[0][1], candidate)
        ]
        inside = [p.score * c.probability for (p, c), *_ in groups if _is_plaque(candidate, c)]
        # The reader is as sure of part of a number as of all of it, so a longer rival counts extra.
        longer = sum(vote for text, vote in nearby if candidate.text in text)
        total = own + sum(vote for _, vote in nearby) + 1e-6
        candidate.evidence = {
            "reading": log_odds(max(c.probability for _, c in group)),
            "nothing": candidate.evidence["nothing"],
            "finding": log_odds(proposal.score),
            "support": math.log(sum(p.support for p, _ in group)),
            "agreement": own / total,
            "longer_rival": longer / total,
            "holds_a_number": max(inside, default=0.0),
            "one_digit": float(len(candidate.text) == 1),
            "two_digits": float(len(candidate.text) == 2),
            "only_ones": float(not candidate.text.strip("1")),  # as railings and frames are read
            "haystack": float(
                np.log(height * width / (candidate.box.width * candidate.box.height))
            ),
        }
    return [group[0][1] for group in groups]


def _read_box(reader: Network, pixels: Pixels, box: Box, leading: bool) -> Candidate | None:
    """Only a box that leads its rivals is worth further looks."""
    found = read_crop(reader, crop_number(pixels, box), second_look=leading)
    if found and leading and found.probability < SURE:  # the box may cut into a digit
        roomy = read_crop(reader, crop_number(pixels, box, 1.8 * PADDING))
        # A lone digit gets no second chance, because that is what clutter is read as.
        if roomy and len(roomy.text) > 1 and roomy.probability > found.probability:
            found = roomy
    return found and replace(found, box=box)


def touches(first: Box, second: Box) -> bool:
    """Whether two boxes claim the same digits: of like size, they share a third of the smaller."""
    (left, top, right, bottom), (start, head, end, foot) = first, second
    if left >= end or start >= right or top >= foot or head >= bottom:
        return False
    shared = (min(right, end) - max(left, start)) * (min(bottom, foot) - max(top, head))
    smaller = min((right - left) * (bottom - top), (end - start) * (foot - head))
    sizes = min(right - left, bottom - top) / min(end - start, foot - head)
    return 0.25 < sizes < 4 and shared > smaller / 3


def frames(outer: Box, inner: Box) -> bool:
    x, y = (inner.left + inner.right) / 2, (inner.top + inner.bottom) / 2
    larger = outer.height > 1.5 * inner.height and outer.width > 1.15 * inner.width
    return larger and outer.left < x < outer.right and outer.top < y < outer.bottom


def _is_plaque(outer: Candidate, inner: Candidate) -> bool:
    """From afar an oval plaque is a 0, a 6 or an 8. A slanted number frames its digits too."""
    part = len(outer.text) > len(inner.text) and inner.text in outer.text
    return not part and frames(outer.box, inner.box)


def _other_looks(reader: Network, pixels: Pixels) -> list[Floats]:
    """Closer, wider and in other colours: a mistake seldom survives them all."""
    height, width = pixels.shape[:2]
    closer = crop(pixels, Box(0.03 * width, 0.09 * height, 0.97 * width, 0.91 * height))
    lower = crop(pixels, Box(0, 0.1 * height, width, 0.9 * height))
    views = (
        -strips.to_strip(closer, 1.9)[..., ::-1],
        strips.to_strip(pixels, 2.03),
        strips.to_strip(lower, 1.4),
    )
    return [reader(view[None])[0] for view in views]
