"""Recognises erased people by the salted hashes of their ids, in rows and in file names."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

ERASED_ID = "[erased]"
WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|.", re.DOTALL)
DATE_OR_SEQUENCE = re.compile(r"\d{1,3}|(19|20)\d\d")


@dataclass(frozen=True)
class Erased:
    """People who must not be read again, each as the SHA-256 of the salt followed by their id."""

    salt: str = ""
    hashes: Sequence[str] = ()

    def includes(self, person_id: str) -> bool:
        return hashlib.sha256(f"{self.salt}{person_id}".encode(errors="surrogatepass")).hexdigest() in self.hashes

    def redact_file_name(self, name: str, keeps_order: bool = False) -> str:
        """Return `name` with each erased id in it replaced by ERASED_ID.

        An id that also reads as a year or a sequence number stays if it is part of a word, as in `phq9`. With
        `keeps_order` it always stays, since files are applied in name order.
        """
        boundaries = [0, *(match.end() for match in WORD.finditer(name))] if self.hashes else []
        for start, end in combinations(boundaries, 2):
            text, is_in_word = name[start:end], name[start - 1 : start].isalnum() or name[end : end + 1].isalnum()
            if self.includes(text) and not (DATE_OR_SEQUENCE.fullmatch(text) and (keeps_order or is_in_word)):
                return name[:start] + ERASED_ID + self.redact_file_name(name[end:], keeps_order)
        return name
