"""Derives a label for each block from a page's true text, and scores a text against it."""

import re
from collections import Counter

import numpy as np

from crawlerproj.processing.text.blocks import Floats

_WORD = re.compile(r"\w+")
_RUN = 3
_LETTERS_IN_WORD = 5
_MOST_WORDS = 150
_MOST_OTHER = 1.5


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def word_scores(text: str, truth: str) -> tuple[float, float, float]:
    """Return precision, recall and F1 over bags of words."""
    ours, theirs = Counter(words_of(text)), Counter(words_of(truth))
    if not (ours and theirs):
        return (float(ours == theirs),) * 3
    both, size, true_size = (ours & theirs).total(), ours.total(), theirs.total()
    return both / size, both / true_size, 2 * both / (size + true_size)


def labels_of(texts: list[str], truth: str) -> Floats:
    """Return the share of each block's words that are in the true text.

    A word counts if it is part of a run of three that the truth has, or if its block is a line of
    the truth. Each true word is given out once, first to the blocks among other true blocks.
    """
    true_words = words_of(truth)
    true_runs = set(zip(*(true_words[n:] for n in range(_RUN)), strict=False))
    true_lines = {tuple(words_of(line)) for line in truth.splitlines()}
    blocks = [words_of(text) for text in texts]
    words = [word for block in blocks for word in block]
    covered = np.zeros(len(words), bool)
    for start, run in enumerate(zip(*(words[n:] for n in range(_RUN)), strict=False)):
        if run in true_runs:
            covered[start : start + _RUN] = True
    lengths = np.array([len(block) for block in blocks])
    found, shares = [], np.zeros(len(blocks))
    for number, (block, end) in enumerate(zip(blocks, lengths.cumsum(), strict=True)):
        flags = covered[end - len(block) : end] | (tuple(block) in true_lines)
        found.append([word for word, flag in zip(block, flags, strict=True) if flag])
        shares[number] = len(found[-1]) / max(len(block), 1)
    window = np.ones(7)
    nearby = np.convolve(shares * lengths, window)[3:-3] / (np.convolve(lengths, window)[3:-3] + 5)
    left, labels = Counter(true_words), np.zeros(len(blocks))
    for block_number in np.argsort(-(2 * shares + nearby), kind="stable"):
        taken = Counter(found[block_number]) & left
        if taken.total() * 3 >= lengths[block_number] > 0:
            left.subtract(taken)
            labels[block_number] = taken.total() / lengths[block_number]
    return labels


def weights_of(sizes: Floats, labels: Floats, truth: str) -> Floats:
    """Return about how much each block can change its page's F1, so that pages count alike."""
    words, true_words = sizes / _LETTERS_IN_WORD + 1, len(words_of(truth))
    weights = np.minimum(words, _MOST_WORDS) / (max(true_words, 50) + 100)
    # An F1 cannot fall below zero, however much else the page has.
    if (other := weights @ (1 - labels)) > _MOST_OTHER:
        weights *= labels + (1 - labels) * (_MOST_OTHER / other) ** 0.5
    # If most of the true text is not in the page, the labels say little.
    return weights if words @ labels > true_words / 2 else weights / 10
