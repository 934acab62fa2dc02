"""Edits for informal text: its shorthand, and what is no part of its sentences."""

import html
from collections.abc import Iterator
from itertools import product

import regex

from wsub_allennlp.core.values import Edit
from wsub_allennlp.modules.proposers.base import Candidate, EncodedText, Proposer

_PAIRS = (
    "abt=about, b4=before, bc=because, bcoz=because, bday=birthday, bf=boyfriend, btw=by the way, "
    "coz=because, cuz=because, da=the, dat=that, dis=this, fav=favourite, fb=Facebook, "
    "feb=February, fri=Friday, frm=from, gd=good, gf=girlfriend, gonna=going to, gotta=have to, "
    "govt=government, gr8=great, gud=good, hav=have, im=I'm, imo=in my opinion, insta=Instagram, "
    "ive=I've, jus=just, kinda=kind of, l8r=later, lil=little, luv=love, msg=message, n=and, "
    "nite=night, nxt=next, pic=picture, pics=pictures, pls=please, plz=please, ppl=people, "
    "prob=probably, r=are, rly=really, shud=should, srsly=seriously, tbh=to be honest, "
    "tho=though, thru=through, thx=thanks, til=until, tmr=tomorrow, tmrw=tomorrow, "
    "tonite=tonight, ty=thank you, u=you, ur=your, wanna=want to, wat=what, wen=when, "
    "wit=with, wknd=weekend, wut=what, ya=you, yr=year, yrs=years"
)
SHORTHAND = dict(pair.split("=") for pair in _PAIRS.split(", "))
_STRETCH = regex.compile(r"(\p{L})\1{2,}")
_MOST_STRETCHES = 3
_NOISE = {
    "address": regex.compile(r"(?:https?://|www\.)\S+"),
    "forwarding": regex.compile(r"\bRT\b(?: ?@ ?\w+ ?:?)?|\bvia @ ?\w+"),
    # The full stop of an initial, or of a list's number, which ends no sentence.
    "stop": regex.compile(r"(?<=(?<![\w.'\u2019-])\p{L}|^\d{1,3})\.(?= \p{L}{2})"),
    "markup": regex.compile(r"</?[a-z]{1,6}\s?/?>"),
    "marks": regex.compile(r"(?<=[!?])[!?]+|(?<=\.\.\.)\.+|[*~|^]+"),
    "mention": regex.compile(r"(?<![\w@]|\b(?:RT|via) ?)@ ?\w+"),
    "hashtags": regex.compile(r"(?<=\s)#\w+(?=(?:\s+(?:#|http)\S+){0,20}\s*$)"),
    "pictures": regex.compile(r"(?:\p{Extended_Pictographic}[\ufe0f\u200d\p{Emoji_Modifier}]*)+"),
}
_MAY_CARRY_A_CLASS = ("hashtags", "pictures")
_ESCAPE = regex.compile(r"&(?:amp|lt|gt|quot|#39) ?;")


@Proposer.register("wsub_slang")
class Slang(Proposer):
    """Spells out English shorthand, and shortens a stretched word ("sooo") to a known one."""

    kind = "slang"

    def propose(self, reading: EncodedText) -> Iterator[Candidate]:
        for index, word in enumerate(reading.example.words):
            prior = 1.0 if reading.entities is None else reading.belief.truth[index, 0]
            if new := SHORTHAND.get(word.lower()):
                yield self.swap(reading.example, index, index + 1, new, "shorthand", prior)
            elif new := next((one for one in _shortened(word) if one in reading.source), None):
                yield self.swap(reading.example, index, index + 1, new, "stretched", prior)


def _shortened(word: str) -> Iterator[str]:
    """With each run of three or more of one letter cut to two, or else to one."""
    parts = _STRETCH.split(word)
    if 0 < (runs := len(parts) // 2) <= _MOST_STRETCHES:
        for sizes in product((2, 1), repeat=runs):
            yield "".join(part * (sizes[n // 2] if n % 2 else 1) for n, part in enumerate(parts))


@Proposer.register("wsub_noise")
class Noise(Proposer):
    """Deletes addresses, mentions, markup and the like, where they are no part of an entity."""

    kind = "noise"

    def propose(self, reading: EncodedText) -> Iterator[Candidate]:
        text, tokens = reading.example.text, reading.example.tokens
        found = [
            (variant, match, " " * (variant == "markup"))
            for variant, pattern in _NOISE.items()
            if variant not in _MAY_CARRY_A_CLASS or reading.entities is not None
            for match in pattern.finditer(text)
            if match[0] != text.strip()
        ]
        for match in _ESCAPE.finditer(text):
            found.append(("escape", match, html.unescape(match[0].replace(" ", ""))))
        for variant, match, new in found:
            touched = [
                n for n, (a, b) in enumerate(tokens) if a < match.end() and match.start() < b
            ]
            first, last = touched[0], touched[-1] + 1
            is_safe = reading.entities is None or variant == "stop"
            prior = 1.0 if is_safe else reading.belief.truth[first:last, 0].min()
            edits = (Edit(match.start(), match.end(), match[0], new),)
            yield Candidate(first, last, edits, self.kind, variant, float(prior))
