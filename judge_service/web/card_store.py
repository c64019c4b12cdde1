"""A page's cards, kept in a temporary file so that a run of any size takes little memory."""

import base64
import gzip
import json
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from typing import Any

from judge_service.web.card import Card

# A browser keeps all of a page's cards in memory. With more than this, it would take too long to open.
MAX_EMBEDDED_CHARACTERS = 150_000_000
_CHUNK_CHARACTERS = 4_000_000


class CardStore:
    """Cards, in the order of their rank and then of their adding."""

    def __init__(self) -> None:
        # With no name, SQLite makes a temporary file, which it deletes at the end.
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("CREATE TABLE cards (rank REAL, id TEXT, tags TEXT, card TEXT)")
        self._database.execute("CREATE INDEX by_rank ON cards (rank)")
        self._database.create_function("holds", 2, _holds, deterministic=True)
        self._lock = threading.Lock()
        self._characters = 0
        self.count = 0
        self.tags: set[str] = set()

    def add(self, card: Card, rank: float = 0) -> None:
        text = json.dumps(card, ensure_ascii=False, separators=(",", ":"))
        row = rank, _folded(card["id"]), "".join(map(json.dumps, card["tags"])), text
        self._database.execute("INSERT INTO cards VALUES (?, ?, ?, ?)", row)
        self._characters += len(text)
        self.count += 1
        self.tags.update(card["tags"])

    @property
    def fits_in_a_page(self) -> bool:
        return self._characters <= MAX_EMBEDDED_CHARACTERS

    def chunks(self) -> Iterator[str]:
        """The first cards, as many as fit in a page, in JSON lists that are gzipped and in base64."""
        chunk: list[str] = []
        size = total = 0
        for (card,) in self._database.execute("SELECT card FROM cards ORDER BY rank, rowid"):
            if (total := total + len(card)) > MAX_EMBEDDED_CHARACTERS:
                break
            chunk.append(card)
            if (size := size + len(card)) > _CHUNK_CHARACTERS:
                yield _packed(chunk)
                chunk, size = [], 0
        yield _packed(chunk)

    def search(self, words: str, tags: Sequence[str], limit: int) -> dict[str, Any]:
        """Count the cards that have all of the tags and hold the words, and return the first of them."""
        words = _folded(words.strip())
        conditions = " AND ".join(["instr(tags, ?)"] * len(tags) + ["holds(card, ?)" if words else "? = ''"])
        query = f"SELECT rowid FROM cards WHERE {conditions} ORDER BY id != ?, rank, rowid"
        with self._lock:
            found = self._database.execute(query, [*map(json.dumps, tags), words, words]).fetchall()
            rows = [
                self._database.execute("SELECT card FROM cards WHERE rowid = ?", row) for row in found[:limit]
            ]
            cards = [json.loads(row.fetchone()[0]) for row in rows]
        return {"found": len(found), "total": self.count, "cards": cards}


def _packed(cards: list[str]) -> str:
    return base64.b64encode(gzip.compress(f"[{','.join(cards)}]".encode(), compresslevel=3, mtime=0)).decode()


def _folded(text: str) -> str:
    """Turkish İ, I, i and ı count as one letter, as they do in the page's own search."""
    return text.replace("İ", "i").replace("ı", "i").lower()


def _holds(stored: str, words: str) -> bool:
    card: Card = json.loads(stored)
    texts = [card["id"]]
    for part in (*card["parts"], *(part for side in card["sides"] for part in side["parts"])):
        texts += ["".join(part["pieces"]), part.get("answer", "")]
        texts += [text for line in part.get("marks", ()) for text in (line["ask"], line["reason"])]
    return any(words in _folded(text) for text in texts)
