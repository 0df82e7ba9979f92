"""Adds the other ways to find a query's words: mended typos, completions and synonyms."""

import re
from collections import Counter
from collections.abc import Sequence

from crawlerproj.core.model.search import SearchRequest
from crawlerproj.stores.search.clauses import Finder, Phrase
from crawlerproj.stores.search.index_contract import Meaning
from crawlerproj.stores.search.languages import indexed_stems, stems
from crawlerproj.stores.search.questions import Form, Question, Word
from crawlerproj.stores.search.words import UNSPACED, spaced, tokens

_SHORTEST_TYPO, _SHORTEST_DOUBLE_TYPO, _LONGEST_TYPO = 4, 8, 30
_MOST_TYPOS = 4
_SHORTEST_START = 2
_COMPLETIONS = 5
_PARTS_READ_FOR_AN_IDENTIFIER = 20
_COMPLETION_WEIGHT = 0.7
_SYNONYM_WEIGHT = 0.9


class Expansion:
    def __init__(self, finder: Finder, languages: Sequence[str], meaning: Meaning | None) -> None:
        self._finder = finder
        self._languages = languages
        self._meaning = meaning

    def apply(self, question: Question, request: SearchRequest) -> None:
        synonyms = self._add_synonyms(question, request.synonyms)
        typos_left, known = _MOST_TYPOS, bool(synonyms)
        for word in sorted(question.words, key=lambda word: -word.start):
            is_on_the_site = self._is_on_the_site(word)
            is_ordinary = bool(self._meaning and self._meaning.knows(word.folded))
            meant = None
            if word.end == len(question.text) and (request.typing or not is_on_the_site):
                meant = self._complete(word, is_whole=is_ordinary and not request.typing)
            if not (is_on_the_site or is_ordinary or meant or question.quoted) and typos_left:
                meant, typos_left = self._mend(word), typos_left - 1
            if meant and not is_on_the_site:
                text = question.rewritten
                question.rewritten = text[: word.start] + meant + text[word.end :]
            known = known or is_on_the_site or is_ordinary or bool(meant)
        question.rewritten += "".join(f" ({synonym})" for synonym in synonyms)
        question.is_nonsense = not known

    def _is_on_the_site(self, word: Word) -> bool:
        if " " in word.folded:  # An identifier is found as it is written, or not at all.
            return all(self._finder.frequencies("words", word.folded.split()).values())
        if any(self._finder.frequencies("words", [form.folded for form in word.forms]).values()):
            return True
        stemmed = list({indexed_stems(word.forms[0].text, each) for each in self._languages})
        return any(self._finder.frequencies("text", stemmed).values())

    def _complete(self, word: Word, *, is_whole: bool) -> str | None:
        """Add the words that begin like this one, and return the likeliest."""
        before, space, start = word.folded.rpartition(" ")
        if is_whole or len(start) < _SHORTEST_START - bool(before) or UNSPACED.match(start):
            return None
        following = self._following(before, start) if before else []
        frequent = self._finder.completions(start, _COMPLETIONS)
        found = [each for each in dict.fromkeys([*following, *frequent]) if each != start]
        word.forms += [Form(before + space + each, _COMPLETION_WEIGHT) for each in found]
        return found[0] if found and not before else None

    def _following(self, before: str, start: str) -> list[str]:
        """Return the tokens that go on an identifier. The 200 of KX-200 is no frequent word."""
        matches = self._finder.best(Phrase("words", before), _PARTS_READ_FOR_AN_IDENTIFIER)
        parts = filter(None, self._finder.load(matches))
        texts = " ".join(text for part in parts for text in (part.title, *part.headings, part.text))
        pattern = rf"(?<!\S){re.escape(before)} ({re.escape(start)}\S+)"
        found = Counter(re.findall(pattern, " ".join(spaced(texts).split())))
        return [token for token, _ in found.most_common(_COMPLETIONS)]

    def _mend(self, word: Word) -> str | None:
        """Add the word that was most likely meant, and return it."""
        typo = word.folded
        if not (_SHORTEST_TYPO <= len(typo) <= _LONGEST_TYPO and typo.isalpha()):
            return None
        ordinary = list(self._meaning.similar_words(typo)) if self._meaning else []
        found = [*self._finder.similar_words(typo, 1), *ordinary]
        if not found and len(typo) >= _SHORTEST_DOUBLE_TYPO:
            found = [each for each in self._finder.similar_words(typo, 2) if each[0] == typo[0]]
        counts = self._finder.frequencies("words", found := [w for w in found if w.isalpha()])
        if not found:
            return None
        # Swapped letters are the likeliest slip, and a wrong first letter the least likely.
        meant = min(found, key=lambda w: (sorted(w) != sorted(typo), w[0] != typo[0], -counts[w]))
        word.forms.append(Form(meant))
        return meant

    def _add_synonyms(self, question: Question, groups: Sequence[Sequence[str]]) -> list[str]:
        """Return, for each of the owner's groups that the query names, another of its members."""
        found, others = tokens(question.text) if groups else [], []
        language = self._languages[0]
        stemmed = stems(" ".join(token.text for token in found), language)
        for group in groups:
            for member in group:
                run = stems(spaced(member), language)
                places = (at for at in range(len(stemmed)) if stemmed[at : at + len(run)] == run)
                if run and (at := next(places, None)) is not None:
                    start, end = found[at].start, found[at + len(run) - 1].end
                    rest = [each for each in group if each != member]
                    _add_forms(question, start, end, rest)
                    others += rest[:1]
                    break
        return others


def _add_forms(question: Question, start: int, end: int, synonyms: list[str]) -> None:
    covered = [word for word in question.words if word.start < end and start < word.end]
    if not covered:  # The member is a stop word, such as "IT".
        written = Form(question.text[start:end].lower())
        question.words += (covered := [Word(written.folded, start, end, [written])])
    for word in covered:
        weight = _SYNONYM_WEIGHT / len(covered)
        word.forms += [form for each in synonyms if (form := Form(each.lower(), weight)).folded]
