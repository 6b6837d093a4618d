"""From pixels to candidate numbers with the evidence for each, whatever runs the networks."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from svhn_utils import house_number
from svhn_utils.corners import straighten
from svhn_utils.images import Box, Pixels, crop, resize, union
from svhn_utils.reading import strips
from svhn_utils.reading.locate import SMALL, Proposal, propose
from svhn_utils.reading.stored import Network
from svhn_utils.reading.strips import Floats

MOST_READ = 16  # outlines of one photo
SURE = 0.9  # a reading less likely than this gets a second opinion
SECOND_SAY = 0.65  # the second reader's share of their vote
OTHER_STRETCHES = (1.05, 2.0)  # without a second reader, the first looks again at these
AT_EDGE = 0.7  # however clear a number at the edge is, more of it may lie outside
_FEWER_BLANKS = [0.2] + [1] * 10


class Networks(NamedTuple):
    locator: Network
    reader: Network
    second_reader: Network | None = None


@dataclass
class Candidate:
    text: str  # the house number
    line: str  # all that was read, such as "NO 12"
    box: Box
    probability: float  # the readers' own
    looks: list[Floats]  # the columns of each reading of it
    evidence: dict[str, float] = field(default_factory=dict)  # what its confidence is made from
    at_edge: bool = False


def log_odds(probability: float) -> float:
    return math.log((probability + 1e-4) / (1 - min(probability, 1) + 1e-4))


def confidence(found: Candidate, calibration: dict[str, Any]) -> float:
    """A logistic regression, fitted on validation photos."""
    terms = (weight * found.evidence[name] for name, weight in calibration["weights"].items())
    return (AT_EDGE if found.at_edge else 1) / (1 + math.exp(-calibration["bias"] - sum(terms)))


def is_close_up(pixels: Pixels) -> bool:
    return bool(pixels.shape[0] * pixels.shape[1] < SMALL)


def read_crop(networks: Networks, pixels: Pixels) -> list[Candidate]:
    """The likeliest number, if any, in a picture that is one with a little margin."""
    box = Box(0, 0, *pixels.shape[1::-1])
    found = sorted(_spellings(networks, pixels, box), key=lambda c: -c.probability)[:1]
    for candidate in found:
        candidate.evidence = {"reading": log_odds(candidate.probability)}
    return found


def read_photo(networks: Networks, pixels: Pixels) -> list[Candidate]:
    """Every number that the locator's proposals hold. Those that overlap vote on the text."""
    ballots = _ballots(networks, pixels)
    candidates: list[Candidate] = []
    for proposal, spellings in ballots:
        for found in spellings:
            if any(c.text == found.text and touches(c.box, found.box) for c in candidates):
                continue
            # A number right beside this one may be the rest of it, so that counts against it too.
            around = union(_ends(found, 1))
            nearby = [(p, others) for p, others in ballots if touches(p.box, around)]
            same = [(p, c) for p, others in nearby for c in others if c.text == found.text]
            votes = sum(p.weight * c.probability for p, c in same)
            found.evidence = {
                "reading": log_odds(max((c.probability for _, c in same), default=0)),
                "finding": log_odds(proposal.score),
                "support": math.log(1e-3 + sum(p.support for p, _ in same)),
                "agreement": votes / (1e-6 + sum(p.weight * _turnout(read) for p, read in nearby)),
                "telling": math.log(_telling(found.text)),
            }
            found.at_edge = _at_edge(found, *pixels.shape[1::-1])
            candidates.append(found)
    return candidates


def _ballots(networks: Networks, pixels: Pixels) -> list[tuple[Proposal, list[Candidate]]]:
    """Each proposal that could change the vote, weightiest first, with what is read in it."""
    ballots: list[tuple[Proposal, list[Candidate]]] = []
    known: dict[Box, list[Candidate]] = {}

    def spell(proposal: Proposal) -> list[Candidate]:
        if (box := proposal.box) not in known:
            known[box] = _spellings(networks, straighten(pixels, proposal.corners), box)
        return known[box]

    def is_plain(proposal: Proposal) -> bool:
        spellings = spell(proposal) if proposal.score > 0.5 else []
        return any(c.probability > SURE and _telling(c.text) > 1 for c in spellings)

    for proposal in propose(networks.locator, pixels, 7 if is_close_up(pixels) else 32, is_plain):
        read = [(other, c.probability) for other, found in ballots for c in found]
        long_shot = any(p > SURE and proposal.score < 0.45 * other.score for other, p in read)
        rivals = [other for other, p in read if p > 0.5 and touches(other.box, proposal.box)]
        outvoted = any(proposal.weight < 0.1 * other.weight for other in rivals)
        if not (long_shot or outvoted) and len(ballots) < MOST_READ:
            ballots.append((proposal, spell(proposal)))
    return ballots


def _telling(text: str) -> float:
    """Railings and lamps pass for 1 and 0, but little passes for three other digits."""
    return min(sum(0.4 if character in "01" else 1 for character in text), 3)


def is_turned(networks: Networks, pixels: Pixels, found: Candidate) -> bool:
    """796 upside down shows a 96. So a longer number is looked for there, with the photo turned."""
    if is_close_up(pixels) or {*found.text} - {*"01689"} or {*found.text} == {"1"}:
        return False
    side = min(found.box.width, found.box.height)
    around = crop(pixels, Box(*np.add(found.box, 3.2 * side * np.array([-1, -1, 1, 1]))))
    zoom = min(24 / max(side, 1), 1)
    around = resize(around, *(max(round(length * zoom), 1) for length in around.shape[1::-1]))
    return any(
        proposal.score > 0.5 and other.probability > SURE and len(other.text) > len(found.text)
        for quarters in (2, 1, 3)
        for proposal, others in _ballots(networks, np.ascontiguousarray(np.rot90(around, quarters)))
        for other in others
    )


def _turnout(spellings: list[Candidate]) -> float:
    """An outline that holds no number counts for little: it is more often clutter than a rival."""
    return min(max(sum(found.probability for found in spellings), 0.3), 1)


def _spellings(networks: Networks, pixels: Pixels, box: Box) -> list[Candidate]:
    """The house numbers that the readers see in a crop: upright and, if it is tall, on its side."""
    found: dict[str, Candidate] = {}
    tall = pixels.shape[0] > strips.TALL * pixels.shape[1]
    for view in (pixels, strips.on_its_side(pixels)) if tall else (pixels,):
        lines, looks = _lines(networks, view)
        for line, probability in lines.items():
            text = house_number.find(line)
            if text and (text not in found or probability > found[text].probability):
                found[text] = Candidate(text, line, box, probability, looks)
        if any(candidate.probability > SURE for candidate in found.values()):
            break
    return list(found.values())


def _lines(networks: Networks, view: Pixels) -> tuple[dict[str, float], list[Floats]]:
    """What a crop may say, each with its probability; and the columns of each look at it."""
    strip = strips.to_strip(view)[None]
    looks, says = [networks.reader(strip)[0]], [1.0]
    line = strips.best_text(looks[0])
    if (probability := strips.text_probability(looks[0], line)) >= SURE:
        return {line: probability}, looks
    if line and networks.second_reader:
        looks, says = [*looks, networks.second_reader(strip)[0]], [1 - SECOND_SAY, SECOND_SAY]
    elif line:
        looks += [networks.reader(strips.to_strip(view, s)[None])[0] for s in OTHER_STRETCHES]
        says = [1 / len(looks)] * len(looks)
    # A blurred 5 may pass for an S or for nothing, so the likeliest digits get a hearing too.
    parts = [part for look in looks for part in (look, look[:, : strips.DIGITS] * _FEWER_BLANKS)]
    return {
        line: math.sumprod(says, [strips.text_probability(look, line) for look in looks])
        for line in dict.fromkeys(map(strips.best_text, parts))
    }, looks


def touches(first: Box, second: Box) -> bool:
    """Whether two boxes claim the same digits: of like size, they share a third of the smaller."""
    (left, top, right, bottom), (start, head, end, foot) = first, second
    if left >= end or start >= right or top >= foot or head >= bottom:
        return False
    shared = (min(right, end) - max(left, start)) * (min(bottom, foot) - max(top, head))
    smaller = min((right - left) * (bottom - top), (end - start) * (foot - head))
    sizes = min(right - left, bottom - top) / min(end - start, foot - head)
    return 0.25 < sizes < 4 and shared > smaller / 3


def _ends(found: Candidate, reach: float) -> list[Box]:
    """Where a further digit would be: `reach` digit heights before the number, and after it."""
    left, top, right, bottom = box = found.box
    if len(found.text) > 1 and box.height > 2 * box.width:  # a stack
        more = reach * box.height / len(found.text)
        return [Box(left, top - more, right, top), Box(left, bottom, right, bottom + more)]
    more = reach * box.height
    return [Box(left - more, top, left, bottom), Box(right, top, right + more, bottom)]


def _at_edge(found: Candidate, width: int, height: int) -> bool:
    before, after = _ends(found, 0.2)
    if before.top < found.box.top:
        return before.top < 0 or after.bottom > height
    return before.left < 0 or after.right > width
